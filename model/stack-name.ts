/**
 * The stack's name decides which state is used. It does not follow the cluster's name, so that a renamed cluster is
 * planned against its old state, where the guards can stop it.
 */
export function stackName(): string {
  return process.env.OKD_SITE_STACK || "okd-site";
}
