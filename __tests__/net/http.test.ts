import type { RequestListener } from "node:http";
import { Unreachable } from "../../net/connect";
import { HttpClient, type Route } from "../../net/http";
import { answer, serve, silence } from "./servers";

const send = (url: string, route?: Route) => new HttpClient(new URL(url), route).send("/", { timeoutMs: 100 });
const TIMED_OUT = { name: Unreachable.name, code: "ETIMEDOUT" };

const stall: RequestListener = (_, response) => void response.writeHead(200, { "content-length": 9 }).write("half");
const trickle =
  (head: string): RequestListener =>
  ({ socket }) => {
    socket.write(head);
    const timer = setInterval(() => socket.write("a"), 5);
    socket.once("close", () => clearInterval(timer));
  };

describe("a call ends in a time-out", () => {
  test.each<[string, RequestListener]>([
    ["never answers", silence],
    ["stalls in the body", stall],
    ["trickles its headers", trickle("HTTP/1.1 200 OK\r\nx: ")],
    ["trickles its body", trickle("HTTP/1.1 200 OK\r\ncontent-length: 999999\r\n\r\n")],
    ["trickles a body that has no length", trickle("HTTP/1.1 200 OK\r\n\r\n")],
  ])("when the server %s", async (_, behaviour) => {
    await expect(send((await serve([behaviour])).url)).rejects.toMatchObject(TIMED_OUT);
  });

  test("when the TLS handshake is never answered", async () => {
    const { port, server } = await serve([silence]);
    server.removeAllListeners("connection").on("connection", (socket) => socket.on("error", () => undefined).resume());
    await expect(send(`https://127.0.0.1:${port}`)).rejects.toMatchObject(TIMED_OUT);
  });

  test("when the proxy never opens the tunnel", async () => {
    const { url, port, server } = await serve([silence]);
    server.on("connect", (_, socket) =>
      socket
        .on("error", () => undefined)
        .on("end", () => socket.destroy())
        .resume(),
    );
    await expect(send(`https://127.0.0.1:${port}`, { proxy: new URL(url) })).rejects.toMatchObject(TIMED_OUT);
  });

  test("on a connection that is used again", async () => {
    const { url, requests } = await serve([answer(200), silence]);
    const client = new HttpClient(new URL(url));
    await client.send("/");
    await expect(client.send("/", { timeoutMs: 100 })).rejects.toMatchObject(TIMED_OUT);
    expect(new Set(requests.map(({ socket }) => socket)).size).toBe(1);
  });
});

test("a call that its caller aborts is not taken for a failure of the server", async () => {
  const stop = new AbortController();
  const { url } = await serve([() => stop.abort()]);
  const calling = new HttpClient(new URL(url)).send("/", { signal: stop.signal });
  await expect(calling).rejects.toMatchObject({ name: "AbortError" });
});

test("one silent call does not hold up the rest, and later calls reuse the connections", async () => {
  const { url, requests } = await serve([silence, answer(200)]);
  const client = new HttpClient(new URL(url));
  void client.send("/silent").catch(() => undefined);
  const replies = await Promise.all(Array.from({ length: 40 }, () => client.send("/")));
  expect(replies.map(({ status }) => status)).toEqual(Array(40).fill(200));

  const opened = new Set(requests.map(({ socket }) => socket));
  await client.send("/");
  expect(opened.has(requests.at(-1)!.socket)).toBe(true);
});
