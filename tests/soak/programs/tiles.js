// Serves map tiles from an LRU cache, and takes uploads of new ones.
"use strict";
const http = require("node:http");

const CAPACITY = 2500;
const cache = new Map();
// These are kept for a retry that nobody ever wrote.
const refused = [];

function tile(name) {
  const pixels = cache.get(name) ?? Buffer.alloc(8192, name);
  // A Map keeps the order of insertion, so its first key is the least recently used.
  cache.delete(name);
  cache.set(name, pixels);
  if (cache.size > CAPACITY) cache.delete(cache.keys().next().value);
  return pixels;
}

function upload(request, response) {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const body = Buffer.concat(chunks);
    if (body.toString("latin1", 0, 4) !== "TILE") {
      refused.push(body);
      response.statusCode = 415;
    }
    response.end(String(body.length));
  });
}

const server = http.createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  if (request.url === "/upload") upload(request, response);
  else if (request.url === "/status") response.end(String(cache.size));
  else response.end(tile(request.url));
});
server.listen(Number(process.argv[2]), "127.0.0.1");
process.on("SIGTERM", () => process.exit());
