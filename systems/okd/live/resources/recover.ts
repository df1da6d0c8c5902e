/** These steps read back from a running cluster what its install had stored. None of them writes. */
import type { State } from "../../../../model/attributes";
import { SiteError } from "../../../../model/errors";
import { sha256, sha512 } from "../../../../model/hash";
import { readRecoveryMode } from "../../../../project/recovery-mode";
import { type SiteContext, known } from "../../../../provider/session";
import type { admission, cluster, installation, node } from "../../attributes";
import { NO_DEADLINE } from "../../certificates";
import type { ClusterVersion } from "../../cluster-version";
import { type KubeNode, type KubeObject, PATHS, isControlPlane } from "../../kubernetes";
import { LOST_PASSWORD } from "../../lost-password";
import { readBootSource } from "../client/boot-source";
import { routerAuthority, withAuthority } from "../client/router-authority";
import { trustCertificates } from "./cluster-kubeconfig";

type Installation = State<typeof installation.attributes>;
type Admission = State<typeof admission.attributes>;
type Node = State<typeof node.attributes>;
type Cluster = State<typeof cluster.attributes>;

export async function recoverInstallation(declared: Installation, { provider }: SiteContext): Promise<Installation> {
  const kubeconfig = known(readRecoveryMode().kubeconfigs[declared.identity.domain]);
  const client = provider.kubernetes({ ...declared, kubeconfig });
  const [version, nodes] = await Promise.all([
    client.request<ClusterVersion & KubeObject>("GET", PATHS.version),
    client.list<KubeNode>(PATHS.nodes),
  ]);
  const first = version.status?.history?.at(-1);
  if (!first) throw new SiteError("The cluster version names no release.", "Read `oc describe clusterversion`.");
  // Only the bootstrap node reads bootstrap.ign, and that node never comes back.
  const unused = { ignition: { bootstrap: "" }, ignition_sha512: { bootstrap: sha512("") } };
  return {
    ...(await readBootSource(client, { ...declared, ...unused })),
    id: version.metadata.uid ?? sha256(kubeconfig),
    bootstrapping: false,
    boot_deadline: NO_DEADLINE,
    created_at: version.metadata.creationTimestamp,
    installed_release: first.version,
    installed_schedulable: nodes.some(
      (each) => isControlPlane(each) && each.metadata.labels?.["node-role.kubernetes.io/worker"] !== undefined,
    ),
    release_image: first.image,
    kubeconfig,
    kubeadmin_password: LOST_PASSWORD,
  };
}

export function recoverAdmission(declared: Admission): Admission {
  return { ...declared, id: sha256(`${declared.installation} ${declared.name}`) };
}

/** The node counts as started when it joined, so that a recovery opens no new window for certificate requests. */
export async function recoverNode(declared: Node, { provider }: SiteContext): Promise<Node> {
  // Bootstrap has no Node, and is as old as the cluster.
  const path = declared.role === "bootstrap" ? PATHS.version : `${PATHS.nodes}/${declared.name}`;
  const found = await provider.kubernetes(declared).request<KubeObject>("GET", path);
  return { ...declared, started_at: found.metadata.creationTimestamp };
}

export async function recoverCluster(declared: Cluster, context: SiteContext): Promise<Cluster> {
  const { kubeconfig } = declared;
  const authority = await routerAuthority(context.provider.kubernetes(declared));
  return trustCertificates(
    { ...declared, admin_kubeconfig: authority ? withAuthority(kubeconfig, authority) : kubeconfig },
    context,
  );
}
