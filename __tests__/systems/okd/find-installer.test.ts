import { installerUrls } from "../../../model/release";
import { findInstaller } from "../../../systems/okd/live/installer/find";
import { Rig } from "../../support/rig";

const original = process.env;
let rig: Rig;

beforeAll(async () => {
  rig = await Rig.start("single-node", { engine: false });
  process.env = { ...rig.lab.env };
});
afterAll(() => {
  process.env = original;
  return rig.stop();
});

test.each([
  ["4.15.0-0.okd-2024-03-10-010116", "okd"],
  ["4.15.0-0.okd-scos-2024-01-18-223523", "okd-scos"],
  ["4.16.0-okd-scos.1", "okd"],
  ["4.17.0-okd-scos.3", "okd-scos"],
  ["4.18.0-okd-scos.8", "okd-scos"],
  ["4.18.0-okd-scos.9", "okd"],
  ["4.19.0-okd-scos.ec.6", "okd-scos"],
  ["5.0.0-okd-scos.8", "okd"],
])("the installer of %s comes from okd-project/%s", async (release, repository) => {
  const { url } = await findInstaller(release, {});
  expect(url).toContain(`https://github.com/okd-project/${repository}/releases/download/${release}/openshift-install-`);
});

test("a release that is nowhere names both places, and the way out", () =>
  expect(findInstaller("4.18.0-okd-scos.80", {})).rejects.toThrow(
    /okd-scos\/releases\S+ does not exist, and \S+\/okd\/releases\S+ does not exist.*on PATH/s,
  ));

test("a list without this machine's archive is told from a missing list", async () => {
  const release = "4.21.0-okd-scos.1";
  rig.lab.world.internet.files.set(installerUrls(release, "linux", "x64").checksums, Buffer.from("00  other.tar.gz\n"));
  await expect(findInstaller(release, {})).rejects.toThrow("does not list openshift-install-");
});
