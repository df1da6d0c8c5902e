/** What a cluster's nodes answer on each port, with the certificates that they present there. */
import type { RequestListener } from "node:http";
import { createServer } from "node:https";
import { type SecureContext, createSecureContext } from "node:tls";
import { type Answer, type Listener, NOT_FOUND, type Web, handOver, webListener } from "../network/listeners";
import { DAY_MS, type Identity, createAuthority, issueServer, validFor } from "../pki";
import type { ServingCertificates } from "./access/serving-certificates";
import { upgradesThrough } from "./exec";
import type { MachineConfigs } from "./machine-configs";
import type { Member } from "./nodes";
import type { Payload } from "./payload";

export const API_PORT = 6443;
export const CONFIG_PORT = 22623;

export interface Services {
  readonly payload: Payload;
  readonly api: RequestListener;
  readonly certificates: ServingCertificates;
  readonly machineConfigs: MachineConfigs;
  /** Tells whether the API's public name has a certificate from another authority. */
  readonly hasStrangeCertificate: () => boolean;
}

const OK: Answer = { status: 200, body: "ok" };
const answersAt =
  (path: RegExp): Web =>
  ({ url }) =>
    path.test(url.pathname) ? OK : NOT_FOUND;

function createApiListener(services: Services, identity: Identity, strange: Identity): Listener {
  const { payload, certificates, hasStrangeCertificate } = services;
  const ca = payload.identity("admin-kubeconfig-signer").cert;
  const findContext = (name: string): SecureContext | undefined => {
    const named = name === `api.${payload.domain}` && hasStrangeCertificate() ? strange : certificates.findNamed(name);
    return named && createSecureContext({ cert: named.cert, key: named.key, ca });
  };
  const server = createServer(
    {
      ...identity,
      ca,
      SNICallback: (name, use) => use(null, findContext(name)),
      requestCert: true,
      rejectUnauthorized: false,
    },
    services.api,
  );
  server.on(
    "upgrade",
    upgradesThrough((request, response) => server.emit("request", request, response)),
  );
  return { accept: handOver(server), web: answersAt(/^\/(readyz|healthz|livez)$/), certificate: identity.cert };
}

export class Ports {
  /** The routers present this chain. */
  routerChain = "";
  private readonly listeners: Partial<Record<number, Listener>>;

  static async open(services: Services): Promise<Ports> {
    const { payload } = services;
    const { domain } = payload;
    // OpenSSL reads the real clock, so the certificate on the wire is a lasting one, as if always just rotated.
    const identity = await issueServer(
      [`api.${domain}`, `api-int.${domain}`],
      payload.identity("kube-apiserver-lb-signer"),
    );
    // The ingress operator makes an authority of its own, which the installer's kubeconfig does not know.
    const authority = await createAuthority("ingress-operator", validFor(730 * DAY_MS, new Date()));
    const router = await issueServer([`*.apps.${domain}`], authority);
    return new Ports(services, createApiListener(services, identity, router), router, authority);
  }

  private constructor(
    private readonly services: Services,
    api: Listener,
    private readonly defaultRouter: Identity,
    private readonly ingressAuthority: Identity,
  ) {
    this.listeners = {
      [API_PORT]: api,
      80: webListener(this.routes),
      1936: webListener(answersAt(/^\/healthz(\/ready)?$/)),
    };
    this.reloadRouters();
  }

  /** Makes the routers present the certificate that the ingress operator last gave them. */
  reloadRouters(): void {
    const { routers } = this.services.certificates;
    this.listeners[443] = webListener(this.routes, routers ?? this.defaultRouter);
    this.routerChain = routers?.cert ?? this.defaultRouter.cert + this.ingressAuthority.cert;
  }

  find(member: Member, port: number): Listener | undefined {
    return port === CONFIG_PORT ? this.configServer(member) : this.listeners[port];
  }

  private readonly routes: Web = ({ url }) =>
    url.hostname.endsWith(`.apps.${this.services.payload.domain}`) ? OK : { status: 503 };

  private configServer(member: Member): Listener {
    const { payload, machineConfigs } = this.services;
    const web: Web = ({ url }) => {
      if (url.pathname === "/healthz") return { status: 200 };
      const role = /^\/config\/(master|worker)$/.exec(url.pathname)?.[1];
      if (!role) return NOT_FOUND;
      if (member.role === "bootstrap" && role !== "master") return { status: 500 };
      return { status: 200, body: JSON.stringify(machineConfigs.serve(payload, role)) };
    };
    return webListener(web, payload.identity("machine-config-server"));
  }
}
