/** This module asks a time server one question, by SNTP (RFC 4330). */
import { randomBytes } from "node:crypto";
import { Unreachable, exchangeDatagram } from "./connect";

/** The answer is `not asked` when the address map leads to a place that no datagram reaches. */
export type TimeAnswer = "synchronised" | "unsynchronised" | "not asked";

const PORT = 123;
const PACKET_BYTES = 48;
const VERSION_4_CLIENT = 0x23;
const SERVER_MODE = 4;
const NO_TIME = 3;
const OFFSET = { stratum: 1, reference: 12, originate: 24, transmit: 40 };

/** Throws `Unreachable` when two requests get no answer, or the answer is no time server's. */
export async function askTimeServer(address: string, timeoutMs: number, port = PORT): Promise<TimeAnswer> {
  const request = Buffer.alloc(PACKET_BYTES);
  const nonce = randomBytes(8);
  request.writeUInt8(VERSION_4_CLIENT);
  nonce.copy(request, OFFSET.transmit);
  const ask = (): Promise<Buffer | undefined> => exchangeDatagram(address, port, request, timeoutMs / 2);
  const reply = await ask().catch(ask);
  if (!reply) return "not asked";
  const echoed = reply.subarray(OFFSET.originate, OFFSET.originate + nonce.length);
  if (!echoed.equals(nonce) || (reply.readUInt8() & 7) !== SERVER_MODE)
    throw new Unreachable(`${address} answers with something other than NTP`);
  const stratum = reply.readUInt8(OFFSET.stratum);
  // A server that asks this machine to slow down still serves the nodes.
  if (stratum === 0 && reply.toString("latin1", OFFSET.reference, OFFSET.reference + 4) === "RATE")
    return "synchronised";
  return reply.readUInt8() >> 6 !== NO_TIME && stratum >= 1 && stratum <= 15 ? "synchronised" : "unsynchronised";
}
