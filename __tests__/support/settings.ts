/** Samples for the tests of a cluster's settings. */
import type { Draft } from "./sites";

const KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOxS6abGxuCGkFIqur+6rErxPAn54/dborko54c/38p";

/** The sample sites' own key ends in u. */
export const sshKey = (last: string): string => `${KEY}${last} ${last}@example.com`;

export const pullSecret = (logins: Record<string, string>): string =>
  JSON.stringify({
    auths: Object.fromEntries(Object.entries(logins).map(([host, login]) => [host, { auth: btoa(login) }])),
  });

export const machineConfig = (name: string, text: string, spec: Draft = {}): Draft => ({
  apiVersion: "machineconfiguration.openshift.io/v1",
  kind: "MachineConfig",
  metadata: { name, labels: { "machineconfiguration.openshift.io/role": "worker" } },
  spec: {
    config: {
      ignition: { version: "3.2.0" },
      storage: { files: [{ path: `/etc/${name}`, mode: 0o644, contents: { source: `data:,${text}` } }] },
    },
    ...spec,
  },
});

export const configMap = (name: string, data: Draft, namespace = "default"): Draft => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace },
  data,
});

export const identityProvider = (name: string): Draft => ({ name, type: "HTPasswd", htpasswd: { fileData: { name } } });

export const oauth = (...providers: string[]): Draft => ({
  apiVersion: "config.openshift.io/v1",
  kind: "OAuth",
  metadata: { name: "cluster" },
  spec: { identityProviders: providers.map(identityProvider) },
});
