import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { installation } from "../../systems/okd/attributes";
import { useInstalledSite } from "../support/installed";
import { UserProject } from "../support/user-project";

const site = useInstalledSite("single-node");

test("`backup` asks nothing, and `restore` goes on only for the cluster's full name or --yes", async () => {
  const { lab, topology, kubeconfig } = site;
  const { domain, apiVip } = topology;
  const dir = join(lab.dir, "project");
  mkdirSync(dir);
  const project = new UserProject(dir, lab.env);
  const attributes = { identity: { domain }, kubeconfig, api_address: apiVip };
  project.write("site.yaml", topology.site);
  project.write(
    "site.tfstate",
    JSON.stringify({ resources: [{ type: installation.type, instances: [{ attributes }] }] }),
  );
  const restores = () => lab.events.filter(({ kind }) => kind === "etcd-restored").length;
  const answer = async (text: string) => {
    const terminal = project.onTerminal("restore --from saved");
    await terminal.shows(`To go on, type ${domain}:`);
    terminal.type(`${text}\n`);
    return terminal.done;
  };

  expect(await project.run("backup --out saved")).toMatchObject({
    status: 0,
    text: expect.stringContaining("every secret"),
  });
  expect(readdirSync(join(dir, "saved"))).toHaveLength(4);
  expect(await project.run("restore --from saved")).toMatchObject({
    status: 2,
    text: expect.stringContaining("needs --yes"),
  });
  expect(await answer("y")).toMatchObject({ status: 1, screen: expect.stringContaining("Nothing was changed.") });
  expect(restores()).toBe(0);
  expect(await answer(domain)).toMatchObject({ status: 0, screen: expect.stringContaining(`Restored ${domain} to`) });
  expect(await project.run("restore --from saved --yes")).toMatchObject({ status: 0 });
  expect(restores()).toBe(2);
});
