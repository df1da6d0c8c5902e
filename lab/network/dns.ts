import * as dns from "dns-packet";
import type { Listener, Resolver } from "./listeners";

const [SERVFAIL, NXDOMAIN] = [2, 3];

/** DNS over TCP. */
export function dnsListener(resolver: Resolver): Listener {
  return {
    resolver,
    accept(socket) {
      let pending = Buffer.alloc(0);
      socket.on("end", () => socket.end());
      socket.on("data", (data: Buffer) => {
        pending = Buffer.concat([pending, data]);
        while (pending.length >= 2 && pending.length >= 2 + pending.readUInt16BE()) {
          const end = 2 + pending.readUInt16BE();
          try {
            socket.write(dns.streamEncode(respond(resolver, dns.decode(pending.subarray(2, end)))));
          } catch {
            socket.destroy();
          }
          pending = pending.subarray(end);
        }
      });
    },
  };
}

function respond(resolver: Resolver, { id, questions = [] }: dns.Packet): dns.Packet {
  const { name = "", type = "A" } = questions[0] ?? {};
  const address = /^(.+)\.in-addr\.arpa$/i.exec(name)?.[1]?.split(".").reverse().join(".");
  const held = address ? "PTR" : "A";
  const values = address ? resolver.reverse(address) : resolver.resolve(name.toLowerCase());
  const code = !values ? SERVFAIL : values.length > 0 || resolver.exists?.(name.toLowerCase()) ? 0 : NXDOMAIN;
  return {
    id,
    type: "response",
    flags: dns.RECURSION_DESIRED | dns.RECURSION_AVAILABLE | code,
    questions,
    answers: (type === held ? (values ?? []) : []).map((data) => ({ name, type: held, ttl: 3600, data })),
  };
}
