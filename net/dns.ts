/** This module asks one resolver as a node would, with no search list, no cache and no other server. */
import { randomInt } from "node:crypto";
import * as dns from "dns-packet";
import { Unreachable, connect, exchangeDatagram, timedOut } from "./connect";

export interface Question {
  readonly name: string;
  readonly type: "A" | "PTR";
}

export interface Answer {
  /** The code is DNS's own, such as NOERROR, NXDOMAIN, SERVFAIL or REFUSED. */
  readonly code: string;
  /** The values are addresses, or names in lower case. */
  readonly values: readonly string[];
}

/** Dnsmasq hangs up after this many questions on one connection. */
const BATCH = 100;

/** Returns the answers in the order of the questions. Throws `Unreachable` when the resolver gives none. */
export async function askResolver(
  server: string,
  questions: readonly Question[],
  timeoutMs: number,
  port = 53,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  let exchange = overTcp;
  for (let start = 0; start < questions.length; start += BATCH) {
    const firstId = randomInt(0x10000 - BATCH);
    const queries = questions.slice(start, start + BATCH).map((question, index): dns.Packet => ({
      type: "query",
      id: firstId + index,
      flags: dns.RECURSION_DESIRED,
      questions: [question],
    }));
    // UDP is tried when TCP fails, since many home routers answer only datagrams.
    const replies = await exchange(server, port, queries, timeoutMs).catch(async (error: unknown) => {
      if (exchange === overUdp || !(error instanceof Unreachable)) throw error;
      exchange = overUdp;
      const viaUdp = await overUdp(server, port, queries, timeoutMs);
      return viaUdp.length > 0 ? viaUdp : Promise.reject(error);
    });
    answers.push(...queries.map((query) => answerTo(query, replies, server)));
  }
  return answers;
}

function answerTo({ id, questions }: dns.Packet, replies: readonly dns.Packet[], server: string): Answer {
  const reply = replies.find((each) => each.id === id) as (dns.Packet & { rcode: string }) | undefined;
  if (!reply) throw new Unreachable(`${server} does not answer as a DNS server`);
  const records = (reply.answers ?? []).filter(({ type }) => type === questions?.[0]?.type) as dns.StringAnswer[];
  return { code: reply.rcode, values: records.map(({ data }) => data.toLowerCase()) };
}

function decode(message: Buffer): dns.Packet {
  try {
    return dns.decode(message);
  } catch {
    return {};
  }
}

/** Returns no replies for a mapped address that only streams can reach. */
async function overUdp(server: string, port: number, queries: dns.Packet[], timeoutMs: number): Promise<dns.Packet[]> {
  const ask = (query: dns.Packet): Promise<Buffer | undefined> =>
    exchangeDatagram(server, port, dns.encode(query), timeoutMs / 2);
  const replies = await Promise.all(queries.map((query) => ask(query).catch(() => ask(query))));
  return replies.flatMap((reply) => (reply ? decode(reply) : []));
}

async function overTcp(server: string, port: number, queries: dns.Packet[], timeoutMs: number): Promise<dns.Packet[]> {
  const socket = await connect(server, port, timeoutMs);
  const replies: dns.Packet[] = [];
  let pending = Buffer.alloc(0);
  socket.setTimeout(timeoutMs, () => socket.destroy(timedOut(`${server}:${port}`, timeoutMs)));
  socket.write(Buffer.concat(queries.map((query) => dns.streamEncode(query))));
  try {
    for await (const chunk of socket) {
      pending = Buffer.concat([pending, chunk as Buffer]);
      while (pending.length >= 2 && pending.length >= 2 + pending.readUInt16BE()) {
        const end = 2 + pending.readUInt16BE();
        replies.push(decode(pending.subarray(2, end)));
        pending = pending.subarray(end);
      }
      if (replies.length >= queries.length) return replies;
    }
  } catch (error) {
    if (error instanceof Unreachable) throw error;
  } finally {
    socket.destroy();
  }
  throw new Unreachable(`${server}:${port} hung up`);
}
