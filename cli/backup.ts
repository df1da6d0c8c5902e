import { takeBackup } from "../operations/backup";
import { type OperationOptions, withCluster } from "./operation";
import { followOperation } from "./progress/operation";

/** It asks nothing, since it leaves the cluster as it was. */
export function backup(
  file: string | undefined,
  options: OperationOptions & { out: string; force?: boolean },
): Promise<number> {
  return withCluster(file, options, async (context) => {
    const stage = { title: "Backing up etcd", usualMinutes: 2, shows: "nothing" } as const;
    const request = { out: options.out, force: options.force };
    const { manifest } = await followOperation(context, stage, (followed) => takeBackup(followed, request));
    for (const { name, bytes } of Object.values(manifest.files))
      console.log(`  ${name}, ${Math.ceil(bytes / 1024).toLocaleString("en")} KiB`);
    console.log("These files hold every secret of the cluster. Keep them out of git, and a copy outside the site.");
    if (!context.topology.site.sshKey)
      console.log("Warning: a restore logs in to the nodes over SSH, and the site has no sshKey.");
    return 0;
  });
}
