package seep.netty;

import java.nio.ByteBuffer;

/** Stands for Netty's class while Hooks is compiled. It is never loaded. */
abstract class ByteBuf {
  abstract boolean isDirect();

  abstract int capacity();

  abstract boolean hasMemoryAddress();

  abstract long memoryAddress();

  abstract ByteBuffer nioBuffer(int index, int length);
}
