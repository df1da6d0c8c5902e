/** Adds to a site what no sample has, so that the stored states hold every resource type. Stored states depend on these ids. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ClusterManifest, ClusterVm, OkdSiteStack } from "../..";
import { createCompany, htpasswd } from "../support/access";
import type { Rig } from "../support/rig";

/** The files hold keys, so they are made anew each time and never stored. */
export async function addEverything(rig: Rig): Promise<void> {
  const write = (name: string, text: string) => (writeFileSync(join(rig.lab.dir, name), text), join(rig.lab.dir, name));
  const { chain, key } = await (await createCompany("Stored")).issue(`*.apps.${rig.topology.domain}`);
  rig.site.proxmox.ha = true;
  const access = {
    identityProviders: { local: { htpasswdFile: write("users", htpasswd("ann")) } },
    admins: ["ann"],
    certificates: { ingress: { certFile: write("ingress.crt", chain), keyFile: write("ingress.key", key) } },
    registry: { storage: "emptyDir" },
  };
  rig.build = (app) => {
    const stack = new OkdSiteStack(app, rig.stack, { ...rig.site, ...access });
    const manifest = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "own", namespace: "default" } };
    new ClusterManifest(stack, "own-object", { cluster: stack.site, manifest });
    const { endpoint, node, datastore, bridge } = rig.site.proxmox;
    new ClusterVm(stack, "own-vm", {
      name: "own",
      vmId: 300,
      proxmox: { endpoint },
      proxmoxNode: node,
      datastore,
      bridge,
      ha: true,
    });
  };
}
