import type { Json } from "../../model/json";
import { chronyFile } from "../boot-host/boot-files";

/** Returns the MachineConfigs that set each role's time servers, by file name. */
export function chronyManifests(ntpServers: readonly string[]): Record<string, Json> {
  const manifests = (ntpServers.length > 0 ? ["master", "worker"] : []).map((role): [string, Json] => [
    `99-${role}-chrony.yaml`,
    {
      apiVersion: "machineconfiguration.openshift.io/v1",
      kind: "MachineConfig",
      metadata: { name: `99-${role}-chrony`, labels: { "machineconfiguration.openshift.io/role": role } },
      spec: { config: { ignition: { version: "3.2.0" }, storage: { files: [chronyFile(ntpServers)] } } },
    },
  ]);
  return Object.fromEntries(manifests);
}
