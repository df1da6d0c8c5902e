import { type Socket, createSocket } from "node:dgram";
import { once } from "node:events";
import { askTimeServer } from "../../net/ntp";

let server: Socket;
afterEach(() => {
  server.close();
  delete process.env.OKD_SITE_CONNECT_TO;
});

/** Asks a server on loopback that replies with these first bytes, and echoes the request's time stamp. */
async function ask(header: number[], { echoes = true, limitMs = 60_000, answers = true } = {}) {
  server = createSocket("udp4").on("message", (request, { port, address }) => {
    const reply = Buffer.alloc(48);
    reply.set(header);
    if (echoes) request.copy(reply, 24, 40);
    if (answers) server.send(reply, port, address);
  });
  await once(server.bind(0, "127.0.0.1"), "listening");
  return askTimeServer("127.0.0.1", limitMs, server.address().port);
}

test.each([
  ["stratum 2", [0x24, 2], "synchronised"],
  ["a leap second ahead", [0x64, 1], "synchronised"],
  ["the alarm bits", [0xe4, 2], "unsynchronised"],
  ["stratum 16", [0x24, 16], "unsynchronised"],
  ["a request to slow down", [0xe4, ...Buffer.alloc(11), ...Buffer.from("RATE")], "synchronised"],
])("a reply with %s", async (_, header, expected) => expect(await ask(header)).toBe(expected));

test("a reply to another request is no answer", () =>
  expect(ask([0x24, 2], { echoes: false })).rejects.toThrow("something other than NTP"));

test("silence ends at the time limit", () =>
  expect(ask([], { answers: false, limitMs: 20 })).rejects.toThrow("no answer from 127.0.0.1"));

test("no datagram goes to an address that is mapped to a tunnel", async () => {
  process.env.OKD_SITE_CONNECT_TO = "*=http://127.0.0.1:9";
  expect(await ask([0x24, 2])).toBe("not asked");
});
