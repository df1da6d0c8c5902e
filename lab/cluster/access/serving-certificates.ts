/** The certificates that the routers and the API present, and the trust bundle that the cluster's own pods go by. */
import { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { valueAt } from "../../../model/json";
import { parseCertificates } from "../../../model/rules/files";
import { listAt } from "../../../systems/okd/access/logins";
import type { Identity } from "../../pki";
import type { Store } from "../store";

const CONTROLLER = { name: "default", namespace: "openshift-ingress-operator" };

interface Named extends Identity {
  readonly names: readonly unknown[];
}

export class ServingCertificates {
  /** Absent while the routers present the ingress operator's own. */
  routers?: Identity;
  named: Named[] = [];
  private trusted = "";

  constructor(private readonly store: Store) {}

  reconcile(): void {
    const { store } = this;
    const bundleName = valueAt(store.get("proxies", "cluster"), "spec.trustedCA.name");
    const bundle = bundleName
      ? store.get("configmaps", `openshift-config/${bundleName as string}`)?.data?.["ca-bundle.crt"]
      : "";
    // The network operator keeps the last bundle when the new one is empty or ends in anything but a certificate.
    if (!bundleName || bundle?.trimEnd().endsWith("-----END CERTIFICATE-----")) this.trusted = bundle ?? "";
    const metadata = { name: "trusted-ca-bundle", namespace: "openshift-config-managed" };
    store.put("configmaps", { metadata, data: { "ca-bundle.crt": this.trusted } });

    const controller =
      store.get("ingresscontrollers", `${CONTROLLER.namespace}/${CONTROLLER.name}`) ??
      store.put("ingresscontrollers", { metadata: CONTROLLER, spec: { replicas: 2 } });
    const secret = valueAt(controller, "spec.defaultCertificate.name");
    this.routers = secret ? (this.load("openshift-ingress", secret) ?? this.routers) : undefined;

    const server =
      store.get("apiservers", "cluster") ?? store.put("apiservers", { metadata: { name: "cluster" }, spec: {} });
    this.named = listAt(server, "spec.servingCerts.namedCertificates").flatMap((entry) => {
      const identity = this.load("openshift-config", valueAt(entry, "servingCertificate.name"));
      return identity ? [{ ...identity, names: [entry.names ?? []].flat() }] : [];
    });
  }

  /** An entry without names is served for every name in its certificate, even api-int. */
  findNamed(host: string): Identity | undefined {
    return this.named.find(({ names, cert }) =>
      names.length > 0 ? names.includes(host) : new X509Certificate(cert).checkHost(host),
    );
  }

  /** No authority in the lab is public, so the console and the OAuth server need the routers' in the trust bundle. */
  get areRoutesTrusted(): boolean {
    if (!this.routers) return true;
    const roots = parseCertificates(this.trusted);
    return parseCertificates(this.routers.cert).some((link) => roots.some((root) => link.verify(root.publicKey)));
  }

  /** A Secret whose first certificate is not its key's cannot be served. */
  private load(namespace: string, name: unknown): Identity | undefined {
    const data = this.store.get("secrets", `${namespace}/${String(name)}`)?.data;
    const decode = (key: string): string => Buffer.from(data?.[key] ?? "", "base64").toString();
    const identity = { cert: decode("tls.crt"), key: decode("tls.key") };
    try {
      createSecureContext(identity);
      return identity.cert && identity.key ? identity : undefined;
    } catch {
      return undefined;
    }
  }
}
