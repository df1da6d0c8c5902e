/** Real etcd, kube-apiserver and kube-controller-manager on the certificates in bootstrap.ign. Tests play OKD's operators. */
import { generateKeyPairSync } from "node:crypto";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stringify } from "yaml";
import type { Payload } from "../../../lab/cluster/payload";
import { type Identity, createAuthority, issue, longLived } from "../../../lab/pki";
import { PATHS } from "../../../systems/okd/kubernetes";
import type { Draft } from "../../support/sites";
import { CRDS, standInCrd } from "./crds";
import { scratch } from "./host";
import { Program, conda, eventually } from "./programs";

export const API_PORT = 6443;
const OPERATOR = "openshift-machine-config-operator";
const OPENSHIFT_KINDS = {
  ClusterVersion: "config.openshift.io",
  ClusterOperator: "config.openshift.io",
  Etcd: "operator.openshift.io",
};

/** A client certificate, or a token. */
export type Login = Identity | string;

export const flags = (values: object) => Object.entries(values).map(([name, value]) => `--${name}=${value}`);

export class Kubernetes {
  /** The token with which a new machine asks for its first certificate. */
  bootstrapper = "";
  private operator!: Identity;
  private readonly dir = mkdtempSync(join(scratch(), "kubernetes-"));
  private readonly programs: Program[] = [];

  constructor(readonly payload: Payload) {}

  async start(): Promise<void> {
    await this.startAlone();
    await this.addOpenshiftObjects();
  }

  /** Plain Kubernetes, on an etcd of its own. */
  async startAlone(): Promise<void> {
    this.launch("etcd", { "data-dir": join(this.dir, "etcd") });
    await this.startOn(["http://127.0.0.1:2379"]);
  }

  /** Plain Kubernetes, on an etcd that runs already. */
  async startOn(etcdServers: readonly string[]): Promise<void> {
    const { payload, dir } = this;
    const file = (name: string, content: string) => (writeFileSync(join(dir, name), content), join(dir, name));
    const [admins, kubelets] = [payload.identity("admin-kubeconfig-signer"), payload.identity("kubelet-signer")];
    const server = payload.identity("kube-apiserver-lb-server");
    // Not the kubeconfig's user, so that the audit log holds only what the product and oc did.
    this.operator = await issue(
      { subject: "O=system:masters, CN=lab", usage: "client", validity: longLived() },
      admins,
    );
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const tokenKey = file("token.key", privateKey.export({ type: "sec1", format: "pem" }).toString());
    const audit = { level: "Metadata", users: ["system:admin"], omitStages: ["RequestReceived"] };

    this.launch("kube-apiserver", {
      "etcd-servers": etcdServers.join(),
      "bind-address": "127.0.0.1",
      "secure-port": API_PORT,
      "advertise-address": "192.0.2.1",
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "172.30.0.0/16",
      "tls-cert-file": file("server.crt", server.cert),
      "tls-private-key-file": file("server.key", server.key),
      "client-ca-file": file("clients.crt", admins.cert + kubelets.cert),
      "authorization-mode": "Node,RBAC",
      "enable-admission-plugins": "NodeRestriction",
      "disable-admission-plugins": "ServiceAccount",
      "service-account-issuer": "https://kubernetes.default.svc",
      "service-account-key-file": tokenKey,
      "service-account-signing-key-file": tokenKey,
      "audit-log-path": join(dir, "audit.log"),
      "audit-policy-file": file(
        "audit.yaml",
        stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules: [audit] }),
      ),
    });
    await this.waitFor("the API server", async () => (await this.send("GET", "/readyz")).status === 200);

    const cluster = {
      server: `https://127.0.0.1:${API_PORT}`,
      "tls-server-name": `api.${payload.domain}`,
      "certificate-authority": file("ca.crt", payload.identity("kube-apiserver-lb-signer").cert),
    };
    const user = {
      "client-certificate": file("lab.crt", this.operator.cert),
      "client-key": file("lab.key", this.operator.key),
    };
    const kubeconfig = {
      clusters: [{ name: "lab", cluster }],
      users: [{ name: "lab", user }],
      contexts: [{ name: "lab", context: { cluster: "lab", user: "lab" } }],
      "current-context": "lab",
    };
    this.launch("kube-controller-manager", {
      kubeconfig: file("kubeconfig", stringify(kubeconfig)),
      controllers: "certificatesigningrequest-signing-controller,disruption-controller",
      "cluster-signing-cert-file": file("signer.crt", kubelets.cert),
      "cluster-signing-key-file": file("signer.key", kubelets.key),
      "leader-elect": false,
      "secure-port": 0,
    });
  }

  /** The answer's JSON. Anything but success is an error. */
  async call(method: string, path: string, body?: object, login?: Login): Promise<Draft> {
    const { status, answer } = await this.send(method, path, body, login);
    if (status >= 300) throw new Error(`${method} ${path}: ${status} ${answer}`);
    return JSON.parse(answer);
  }

  async list(path: string): Promise<Draft[]> {
    return (await this.call("GET", path)).items;
  }

  /** What was asked with the admin kubeconfig. */
  audit(): { verb: string; path: string; status: number }[] {
    const lines = readFileSync(join(this.dir, "audit.log"), "utf8").split("\n").slice(0, -1);
    return lines
      .map((line) => JSON.parse(line))
      .map(({ verb, requestURI, responseStatus }) => ({ verb, path: requestURI, status: responseStatus?.code }));
  }

  async completeBootstrap(): Promise<void> {
    const marker = { metadata: { name: "bootstrap" }, data: { status: "complete" } };
    await this.call("POST", "/api/v1/namespaces/kube-system/configmaps", marker);
  }

  async removeBootstrapMember(): Promise<void> {
    await this.report(PATHS.etcd, { EtcdBootstrapMemberRemoved: "True" });
  }

  async completeInstall(): Promise<void> {
    const namespace = "openshift-config-managed";
    await this.call("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
    await this.call("POST", `/api/v1/namespaces/${namespace}/configmaps`, {
      metadata: { name: "default-ingress-cert" },
      data: { "ca-bundle.crt": (await createAuthority("ingress-operator")).cert },
    });
    await this.report(PATHS.version, { Available: "True", Progressing: "False", Failing: "False" });
  }

  /** Like `eventually`, but gives up at once if one of the programs has ended. */
  async waitFor<T>(what: string, look: () => T, signal?: AbortSignal) {
    const ended = () => this.programs.find(({ running }) => !running);
    const seen = await eventually(what, () => ended() ?? look(), 250, signal);
    if (seen instanceof Program) throw seen.failure("has ended");
    return seen;
  }

  async stop(): Promise<void> {
    await Promise.all(this.programs.map((program) => program.kill()));
  }

  private launch(name: string, values: object): void {
    this.programs.push(new Program([conda(name), ...flags(values)]));
  }

  private report(path: string, states: Record<string, string>): Promise<unknown> {
    const conditions = Object.entries(states).map(([type, status]) => ({ type, status }));
    return this.call("PATCH", path, { status: { conditions } });
  }

  private async addOpenshiftObjects(): Promise<void> {
    for (const [kind, group] of Object.entries(OPENSHIFT_KINDS)) await this.call("POST", CRDS, standInCrd(kind, group));
    const create = (kind: keyof typeof OPENSHIFT_KINDS, name: string) => {
      const apiVersion = `${OPENSHIFT_KINDS[kind]}/v1`;
      const object = { apiVersion, kind, metadata: { name } };
      return this.waitFor(`the kind ${kind}`, () =>
        this.call("POST", `/apis/${apiVersion}/${kind.toLowerCase()}s`, object),
      );
    };
    await Promise.all([create("Etcd", "cluster"), create("ClusterVersion", "version")]);
    await this.report(PATHS.etcd, { EtcdBootstrapMemberRemoved: "False" });
    await this.report(PATHS.version, { Available: "False", Progressing: "True", Failing: "False" });

    const accounts = `/api/v1/namespaces/${OPERATOR}/serviceaccounts`;
    await this.call("POST", "/api/v1/namespaces", { metadata: { name: OPERATOR } });
    await this.call("POST", accounts, { metadata: { name: "node-bootstrapper" } });
    await this.call("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
      metadata: { name: "node-bootstrapper" },
      roleRef: { kind: "ClusterRole", name: "system:node-bootstrapper" },
      subjects: [{ kind: "ServiceAccount", name: "node-bootstrapper", namespace: OPERATOR }],
    });
    const granted = await this.call("POST", `${accounts}/node-bootstrapper/token`, {
      spec: { expirationSeconds: 86_400 },
    });
    this.bootstrapper = granted.status.token;
  }

  private send(method: string, path: string, body?: object, login: Login = this.operator) {
    const isToken = typeof login === "string";
    const options = {
      host: "127.0.0.1",
      port: API_PORT,
      servername: `api.${this.payload.domain}`,
      ca: this.payload.identity("kube-apiserver-lb-signer").cert,
      ...(isToken ? {} : login),
      agent: false as const,
      method,
      path,
      headers: {
        "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
        ...(isToken && { authorization: `Bearer ${login}` }),
      },
    };
    return new Promise<{ status: number; answer: string }>((resolve, reject) => {
      request(options, (reply) => text(reply).then((answer) => resolve({ status: reply.statusCode!, answer }), reject))
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });
  }
}
