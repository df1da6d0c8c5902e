import { Survey } from "../../checks/survey";
import { NOT_DEPLOYED } from "../../checks/survey/deployment";
import { SiteWatch } from "../../cli/progress/watch";
import { PATIENT } from "../checks/look";
import { Rig, until } from "../support/rig";

test("while a command waits, the first finding of status appears, and it goes once the cause is mended", async () => {
  const rig = await Rig.start("single-node", { engine: false });
  const [original, ended] = [process.env, new AbortController()];
  process.env = { ...rig.lab.env, ...PATIENT };
  const [host] = rig.lab.proxmox.hosts.values();
  const watch = new SiteWatch(
    () => new Survey({ topology: rig.topology, projectDir: rig.lab.dir, deployment: () => NOT_DEPLOYED }),
  );
  host.online = false;
  const following = watch.follow(() => true, ended.signal);
  try {
    expect(await until(() => watch.finding)).toMatchObject({ rule: "host-offline" });
    host.online = true;
    await until(() => watch.finding === undefined);
  } finally {
    ended.abort();
    await following;
    process.env = { ...original, OKD_SITE_CONNECT_TO: rig.lab.env.OKD_SITE_CONNECT_TO };
    await rig.stop();
  }
});
