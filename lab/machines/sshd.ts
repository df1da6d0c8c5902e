/** The sshd of a node on which nothing but its journal is simulated. */
import { generateKeyPair } from "../../net/ssh";
import { Filesystem } from "../boot-host/filesystem";
import { type Command, runLine } from "../boot-host/shell";
import { createSshd } from "../boot-host/sshd";
import type { Listener } from "../network/listeners";

export function createJournalSshd(journalctl: Command, authorizedKeys: () => string[]): Listener {
  let hostKey: string | undefined;
  return {
    accept: (socket) =>
      createSshd({
        hostKey: (hostKey ??= generateKeyPair().privateKey),
        user: "core",
        authorizedKeys,
        exec: (line, stdin) => runLine(line, new Map([["journalctl", journalctl]]), new Filesystem(), stdin),
        sftp: (channel) => channel.end(),
      }).injectSocket(socket.setNoDelay()),
  };
}
