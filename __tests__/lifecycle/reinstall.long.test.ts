import { SSH_BANNER } from "../../lab/network/listeners";
import { Rig } from "../support/rig";
import { sample } from "../support/sites";

test("a reinstall is refused before the old cluster goes, if a stranger has taken bootstrap's address", async () => {
  const rig = await Rig.start("single-node");
  try {
    await rig.install();
    const { domain, site } = rig.topology;
    rig.lab.world.network.attach((ip) => (ip === site.bootstrap.ip ? () => SSH_BANNER : undefined));

    for (const change of [{ installAttempt: 2 }, { name: "next" }]) {
      rig.site = { ...sample("single-node"), allowDestroy: domain, ...change };
      expect(await rig.tryPlan()).toMatchObject({
        status: 1,
        text: expect.stringContaining(`answers at ${site.bootstrap.ip}, the address of bootstrap. [address-in-use]`),
      });
    }

    // The old cluster's own machines are no obstacle, though they still answer.
    rig.site.bootstrap = "192.168.60.15";
    expect((await rig.plan()).summary).toContain("delete+create okdsite_installation.site_cluster");
  } finally {
    await rig.stop();
  }
});
