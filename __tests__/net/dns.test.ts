import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, type Socket, createServer } from "node:net";
import * as dns from "dns-packet";
import { dnsListener } from "../../lab/network/dns";
import { Unreachable } from "../../net/connect";
import { askResolver } from "../../net/dns";

const question = (name: string) => ({ name, type: "A" as const });

async function withTcp<T>(accept: (socket: Socket) => unknown, use: (port: number) => Promise<T>): Promise<T> {
  const server = createServer(accept).listen(0, "127.0.0.1");
  await once(server, "listening");
  return use((server.address() as AddressInfo).port).finally(() => server.close());
}

test("more questions than one connection takes are answered in order", async () => {
  const listener = dnsListener({
    resolve: (name) => (name === "h7" ? [] : [`10.0.0.${name.slice(1)}`]),
    reverse: () => [],
  });
  const questions = Array.from({ length: 250 }, (_, index) => question(`h${index}`));
  const answers = await withTcp(
    (socket) => listener.accept(socket, ""),
    (port) => askResolver("127.0.0.1", questions, 60_000, port),
  );
  expect(answers).toEqual(
    questions.map((_, index) =>
      index === 7 ? { code: "NXDOMAIN", values: [] } : { code: "NOERROR", values: [`10.0.0.${index}`] },
    ),
  );
});

test("a resolver that hangs up on TCP is asked by UDP, and nonsense is no answer", () =>
  withTcp(
    (socket) => socket.resume().end(),
    async (port) => {
      const server = createSocket("udp4", (message, from) => {
        const { id, questions = [] } = dns.decode(message);
        const reply = dns.encode({
          id,
          type: "response",
          questions,
          answers: [{ name: "a", type: "A", data: "10.0.0.1" }],
        });
        server.send(questions[0].name === "a" ? reply : "nonsense", from.port, from.address);
      });
      await once(server.bind(port, "127.0.0.1"), "listening");
      try {
        expect(await askResolver("127.0.0.1", [question("a")], 60_000, port)).toEqual([
          { code: "NOERROR", values: ["10.0.0.1"] },
        ]);
        await expect(askResolver("127.0.0.1", [question("b")], 60_000, port)).rejects.toThrow(Unreachable);
      } finally {
        server.close();
      }
    },
  ));
