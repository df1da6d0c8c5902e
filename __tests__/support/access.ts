/** The files of logins and certificates, as tests write them. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "yaml";
import { DAY_MS, type Identity, createAuthority, issue, longLived, validFor } from "../../lab/pki";
import type { Topology } from "../../model/topology";
import { Untrusted, open } from "../../net/http";

/** Has the form of a bcrypt hash, and holds `marker`. */
export const bcrypt = (marker: string) => `$2y$05$${marker.padEnd(53, "x")}`;
export const htpasswd = (...users: string[]) => users.map((user) => `${user}:${bcrypt("HashMarker")}\n`).join("");

/** Returns a function that writes a file into a folder of the test file's own, and gives its path. */
export function useFiles(): (name: string, content: string | Buffer) => string {
  const dir = mkdtempSync(join(tmpdir(), "okd-site-access-"));
  afterAll(() => rmSync(dir, { recursive: true, force: true }));
  return (name, content) => (writeFileSync(join(dir, name), content), join(dir, name));
}

export interface Company {
  readonly root: Identity;
  readonly intermediate: Identity;
  /** Issues a server's certificate. `chain` holds it, the intermediate and the root. */
  issue(name: string, days?: number, from?: Date): Promise<Identity & { chain: string }>;
}

export async function createCompany(company = "Example"): Promise<Company> {
  const root = await createAuthority(`${company} Root`);
  const intermediate = await issue(
    { subject: `CN=${company} Servers`, usage: "authority", validity: longLived() },
    root,
  );
  return {
    root,
    intermediate,
    async issue(name, days = 365, from = new Date(Date.now() - 60_000)) {
      const validity = validFor(days * DAY_MS, from);
      const leaf = await issue({ subject: "CN=server", usage: "server", names: [name], validity }, intermediate);
      return { ...leaf, chain: leaf.cert + intermediate.cert + root.cert };
    },
  };
}

/** Tells whether a client with only this kubeconfig's authorities accepts the API's public name and a route. */
export async function checkTrust(kubeconfig: string, { domain, apiVip, ingressVip }: Topology) {
  if (!process.env.OKD_SITE_CONNECT_TO)
    throw new Error("Without the lab's address map, this would dial real addresses.");
  const { cluster } = parse(kubeconfig).clusters[0];
  const { user } = parse(kubeconfig).users[0];
  const [ca, cert, key] = [
    cluster["certificate-authority-data"],
    user["client-certificate-data"],
    user["client-key-data"],
  ].map((data) => Buffer.from(data, "base64").toString());
  const visit = (url: string, address: string) =>
    open(new URL(url), { address, trust: { ca }, identity: { cert, key } }, 5000).then(
      (socket) => (socket.destroy(), true),
      (error: unknown) => (error instanceof Untrusted ? false : Promise.reject(error)),
    );
  return {
    api: await visit(cluster.server, apiVip),
    route: await visit(`https://oauth-openshift.apps.${domain}`, ingressVip),
  };
}
