/** A backup and a restore rely on these parts of a control-plane node's file system. */

/** etcd's operator puts these scripts on each control-plane node. */
export const SCRIPTS = {
  backup: "/usr/local/bin/cluster-backup.sh",
  disable: "/usr/local/bin/disable-etcd.sh",
  restore: "/usr/local/bin/cluster-restore.sh",
} as const;

/**
 * The identity says what a node runs. It is read from the node's disk, because a cluster that needs a restore may have
 * no API.
 */
export interface NodeIdentity {
  readonly infraId: string;
  readonly release: string;
}

const SOURCES: Readonly<Record<keyof NodeIdentity, { path: string; pattern: RegExp; what: string }>> = {
  infraId: {
    path: "/etc/kubernetes/manifests/kube-controller-manager-pod.yaml",
    pattern: /--cluster-name=([\w.-]+)/,
    what: "which installation it belongs to",
  },
  release: {
    path: "/etc/machine-config-daemon/currentconfig",
    pattern: /"machineconfiguration\.openshift\.io\/release-image-version":\s*"([^"]+)"/,
    what: "which release it runs",
  },
};

/** `read` gives "" for a file that is absent. A machine config holds the pull secret, so no error quotes a file. */
export async function readNodeIdentity(
  node: string,
  read: (path: string) => Promise<string>,
  toError: (summary: string) => Error,
): Promise<NodeIdentity> {
  const find = async ({ path, pattern, what }: (typeof SOURCES)["release"]): Promise<string> => {
    const value = pattern.exec(await read(path))?.[1];
    if (value) return value;
    throw toError(`${node} does not say in ${path} ${what}.`);
  };
  return { infraId: await find(SOURCES.infraId), release: await find(SOURCES.release) };
}

/**
 * Returns the end of what a failed command printed. The scripts report on standard output, and their tools on standard
 * error.
 */
export function describeOutput({ stdout, stderr }: { readonly stdout: string; readonly stderr: string }): string {
  const lastLines = (text: string): string[] => text.split("\n").filter(Boolean).slice(-2);
  return [...lastLines(stdout), ...lastLines(stderr)].join(" ").replace(/[.!]$/, "") || "it printed nothing";
}
