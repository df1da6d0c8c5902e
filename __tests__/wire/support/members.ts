/** Control-plane nodes on loopback: each has a real etcd member, and a kubelet that does nothing but run etcdctl. */
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { type Server, createServer } from "node:https";
import { join } from "node:path";
import { WebSocketServer } from "ws";
import { renderStatus } from "../../../lab/cluster/exec";
import { createAuthority, issueServer } from "../../../lab/pki";
import { scratch } from "./host";
import { flags } from "./kubernetes";
import { Program, conda } from "./programs";

const KUBELET_PORT = 10250;

export class MemberMachine {
  readonly peerUrl: string;
  readonly clientUrl: string;
  private etcd?: Program;
  private kubelet?: Server;

  constructor(
    readonly name: string,
    readonly ip: string,
  ) {
    [this.peerUrl, this.clientUrl] = [`http://${ip}:2380`, `http://${ip}:2379`];
  }

  /** Always on an empty disk. `all` holds every member, this one too. */
  async start(all: readonly MemberMachine[], state: "new" | "existing"): Promise<void> {
    const options = flags({
      name: this.name,
      "data-dir": mkdtempSync(join(scratch(), "etcd-")),
      "listen-peer-urls": this.peerUrl,
      "initial-advertise-peer-urls": this.peerUrl,
      "listen-client-urls": this.clientUrl,
      "advertise-client-urls": this.clientUrl,
      "initial-cluster": all.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join(),
      "initial-cluster-state": state,
    });
    this.etcd = new Program([conda("etcd"), ...options]);
    this.kubelet = createServer(await issueServer([this.ip], await createAuthority("kubelet")));
    new WebSocketServer({ server: this.kubelet }).on("connection", async (connection, request) => {
      const [, ...args] = new URL(request.url!, this.clientUrl).searchParams.getAll("command");
      const program = etcdctl(all, ...args);
      const status = JSON.stringify(renderStatus((await program.exited) ?? 1));
      for (const [at, text] of [program.stdout, program.stderr, status].entries())
        connection.send(Buffer.concat([Buffer.of(at + 1), Buffer.from(text)]));
      connection.close();
    });
    await once(this.kubelet.listen(KUBELET_PORT, this.ip), "listening");
  }

  async powerOff(): Promise<void> {
    this.kubelet?.close();
    await this.etcd?.kill();
  }
}

/** As in OKD's container, its environment names every member, dead or alive. */
export function etcdctl(all: readonly MemberMachine[], ...args: string[]): Program {
  return new Program([conda("etcdctl"), ...args], { ETCDCTL_ENDPOINTS: all.map(({ clientUrl }) => clientUrl).join() });
}
