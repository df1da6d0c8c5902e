/** What a kubelet asks of the API, with the credentials that it would have at each step. OpenSSL makes its requests. */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Identity } from "../../../lab/pki";
import { PATHS } from "../../../systems/okd/kubernetes";
import type { Host } from "./host";
import type { Kubernetes, Login } from "./kubernetes";

const CLIENT = {
  signerName: "kubernetes.io/kube-apiserver-client-kubelet",
  usages: ["digital signature", "client auth"],
};
const SERVING = { signerName: "kubernetes.io/kubelet-serving", usages: ["digital signature", "server auth"] };

export class Kubelet {
  /** Its client certificate, once it has one. */
  identity?: Identity;

  constructor(
    private readonly api: Kubernetes,
    private readonly host: Host,
    readonly name: string,
    private readonly signal?: AbortSignal,
  ) {}

  /** Files a request: for a serving certificate if there are `altNames`, such as `IP:192.0.2.1`. */
  async ask(login: Login, altNames?: string): Promise<{ csr: string; key: string }> {
    const csr = `csr-${randomUUID()}`;
    const pem = await this.host.sh(
      `openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /root/${csr}.key ` +
        `-subj /O=system:nodes/CN=system:node:${this.name} ${altNames ? `-addext subjectAltName=${altNames}` : ""}`,
    );
    const spec = { ...(altNames ? SERVING : CLIENT), request: Buffer.from(pem).toString("base64") };
    // The right to ask may take a moment to reach the authorizer.
    await this.api.waitFor(
      csr,
      () => this.api.call("POST", PATHS.csrs, { metadata: { name: csr }, spec }, login),
      this.signal,
    );
    return { csr, key: this.host.read(`/root/${csr}.key`).toString() };
  }

  async join(ip: string, roles: string[]): Promise<void> {
    const { api, name } = this;
    const identity = (this.identity = await this.certificate(api.bootstrapper));
    const status = {
      conditions: [{ type: "Ready", status: "True" }],
      addresses: [{ type: "InternalIP", address: ip }],
    };
    await api.call("POST", PATHS.nodes, { metadata: { name }, status }, identity);
    const labels = Object.fromEntries(roles.map((role) => [`node-role.kubernetes.io/${role}`, ""]));
    await api.call("PATCH", `${PATHS.nodes}/${name}`, { metadata: { labels } });
    await this.certificate(identity, `DNS:${name},IP:${ip}`);
  }

  /** Confirms the end of each pod that is told to go, until the machine is switched off. */
  async endPods(): Promise<never> {
    for (;;) {
      const pods = await this.api.list(`/api/v1/pods?fieldSelector=spec.nodeName=${this.name}`);
      for (const { metadata } of pods.filter(({ metadata }) => metadata.deletionTimestamp)) {
        const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}?gracePeriodSeconds=0`;
        await this.api.call("DELETE", path, undefined, this.identity);
      }
      await sleep(2000, undefined, { signal: this.signal });
    }
  }

  private async certificate(login: Login, altNames?: string): Promise<Identity> {
    const { csr, key } = await this.ask(login, altNames);
    const issued = async () => (await this.api.call("GET", `${PATHS.csrs}/${csr}`)).status.certificate;
    const cert = await this.api.waitFor(`a certificate for ${this.name}`, issued, this.signal);
    return { cert: Buffer.from(cert, "base64").toString(), key };
  }
}
