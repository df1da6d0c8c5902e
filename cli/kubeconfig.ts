import { SiteError, describeCause } from "../model/errors";
import { siteFileName } from "../model/site/file";
import { PROBE_MS } from "../model/time";
import { type Installation, Project, type Stored, findInstallation, listStates } from "../project/stacks";
import { cluster } from "../systems/okd/attributes";
import { KubernetesClient } from "../systems/okd/live/client/client";
import { routerAuthority, withAuthority } from "../systems/okd/live/client/router-authority";
import { LOST_PASSWORD } from "../systems/okd/lost-password";
import { writeKubeconfig } from "./kubeconfig-file";
import { findSite, readState } from "./sites";

export interface KubeconfigOptions {
  readonly out: string;
  readonly password?: boolean;
  readonly cluster?: string;
}

export async function kubeconfig(given: string | undefined, options: KubeconfigOptions): Promise<number> {
  const project = new Project(siteFileName(given));
  const site = await findSite(given, options.cluster);
  const resources = await readState(project, site);
  const installation = findInstallation(resources, site.topology.domain);
  if (!installation)
    throw new SiteError(
      `Terraform's state holds no installation of ${site.topology.domain}.`,
      "Run this in the project's folder, after `okd-site up`. If the state is lost, run `okd-site recover`.",
    );
  if (options.password) {
    if (installation.kubeadmin_password === LOST_PASSWORD)
      throw new SiteError(
        "kubeadmin's password was lost with the state that `okd-site recover` rebuilt. The cluster keeps only its hash.",
        "A copy of yours still works. Without one, log in with the kubeconfig, or add identityProviders and admins to the site.",
      );
    console.log(installation.kubeadmin_password);
    return 0;
  }
  const text = await findAdminKubeconfig(installation, resources);
  if (options.out === "-") process.stdout.write(text);
  else {
    writeKubeconfig(options.out, text, { isRehearsal: project.labStateDir !== undefined });
    console.log(`Wrote ${options.out}.`);
  }
  return 0;
}

/** The state lacks the routers' authority during an install and for a cluster that 0.1.0 installed, so the API is asked. */
async function findAdminKubeconfig(installation: Installation, resources: readonly Stored[]): Promise<string> {
  const { id, kubeconfig: original, api_address: address } = installation;
  const stored = listStates(resources, cluster).find((each) => each.installation === id)?.admin_kubeconfig;
  if (stored && stored !== original) return stored;
  let cause = "the cluster has not published it yet";
  try {
    const authority = await routerAuthority(new KubernetesClient(original, address, PROBE_MS));
    if (authority) return withAuthority(original, authority);
  } catch (error) {
    cause = `the API does not answer (${describeCause(error)})`;
  }
  console.error(
    `This kubeconfig lacks the routers' authority, which \`oc login\` needs: ${cause}. Run the command again later.`,
  );
  return original;
}
