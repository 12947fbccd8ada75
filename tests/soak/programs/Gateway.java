import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocatorMetricProvider;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;

/** An HTTP server that builds its replies in pooled buffers. Takes a port. */
public class Gateway extends SimpleChannelInboundHandler<FullHttpRequest> {
  @Override
  protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request) {
    if (request.uri().equals("/status")) {
      long used = ((ByteBufAllocatorMetricProvider) context.alloc()).metric().usedDirectMemory();
      reply(context, HttpResponseStatus.OK, ByteBufUtil.writeAscii(context.alloc(), "" + used));
    } else {
      quote(context, request);
    }
  }

  private static void quote(ChannelHandlerContext context, FullHttpRequest request) {
    ByteBuf body = context.alloc().directBuffer(16 * 1024);
    if (!request.headers().contains("Authorization")) {
      // This is the leak: the body is not released.
      reply(context, HttpResponseStatus.UNAUTHORIZED, Unpooled.EMPTY_BUFFER);
      return;
    }
    for (int day = 0; day < 100; day++) {
      ByteBufUtil.writeAscii(body, request.uri() + "," + day + "\n");
    }
    reply(context, HttpResponseStatus.OK, body);
  }

  private static void reply(
      ChannelHandlerContext context, HttpResponseStatus status, ByteBuf body) {
    FullHttpResponse response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, status, body);
    HttpUtil.setContentLength(response, body.readableBytes());
    context.writeAndFlush(response);
  }

  private static class Initializer extends ChannelInitializer<SocketChannel> {
    @Override
    protected void initChannel(SocketChannel channel) {
      channel.pipeline().addLast(
          new HttpServerCodec(), new HttpObjectAggregator(1 << 16), new Gateway());
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    new ServerBootstrap()
        .group(new NioEventLoopGroup(2))
        .channel(NioServerSocketChannel.class)
        .childHandler(new Initializer())
        .bind("127.0.0.1", Integer.parseInt(arguments[0]))
        .sync();
  }
}
