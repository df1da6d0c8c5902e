import type { Listener } from "./listeners";

export const NTP_PORT = 123;

const [SERVER_MODE, VERSION_4, NO_TIME] = [4, 4 << 3, 3 << 6];

/** An NTP server. The seam brings it each datagram behind a length of two bytes, and takes the reply likewise. */
export function timeListener(isSynchronised = true): Listener {
  return {
    accept: (socket) =>
      socket.once("data", (request: Buffer) => {
        const packet = request.subarray(2);
        if (packet.length < 48 || (packet.readUInt8(0) & 7) !== 3) return void socket.destroy();
        const reply = Buffer.alloc(48);
        reply.set([(isSynchronised ? 0 : NO_TIME) | VERSION_4 | SERVER_MODE, isSynchronised ? 2 : 0]);
        packet.copy(reply, 24, 40, 48);
        socket.end(Buffer.concat([Buffer.of(0, reply.length), reply]));
      }),
  };
}
