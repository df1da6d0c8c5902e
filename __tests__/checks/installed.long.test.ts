import { Rig, succeeded } from "../support/rig";
import { expectFirst } from "./cases";
import { INSTALLED } from "./deployed-cases";
import { applyWithoutFindings } from "./healthy";
import { PATIENT, doctor, lines } from "./look";

// The other three sample sites are watched in the same way while lifecycle/shapes.long.test.ts installs them.
test("single-node gives no error before, during or after its install", async () => {
  const rig = await Rig.start("single-node", { paceMs: 100 });
  await applyWithoutFindings(rig).finally(() => rig.stop());
});

describe("opnsense-3x2", () => {
  let rig: Rig;
  beforeAll(async () => {
    rig = await Rig.start("opnsense-3x2", { paceMs: 100 });
    Object.assign(rig.env, PATIENT);
  });
  afterAll(() => rig.stop());

  test("gives no error before, during or after its install", async () => void (await applyWithoutFindings(rig)));

  test("has nothing to report once bootstrap is retired, and `--watch` then ends", async () => {
    await rig.apply();
    const saved = rig.snapshot();
    const [checked, watched] = await Promise.all([rig.cli("doctor", "--json"), rig.cli("status", "--watch")]);
    expect(JSON.parse(succeeded(checked).stdout)).toMatchObject({ findings: [], unchecked: [] });
    expect(succeeded(watched).stdout.split("\n").slice(1)).toEqual([
      "prod02.okd.core.eu-north.local: installed",
      "",
      "NODE      VM       SCRIPT  IGNITION  POOLS       CSR             READY",
      "master-0  running  yes     yes       6443,22623  serving issued  yes",
      "master-1  running  yes     yes       6443,22623  serving issued  yes",
      "master-2  running  yes     yes       6443,22623  serving issued  yes",
      "worker-0  running  yes     yes       443,80      serving issued  yes",
      "worker-1  running  yes     yes       443,80      serving issued  yes",
      "",
      "12/12 operators available. Cluster version is 4.19.0-okd-scos.15",
      "",
      "No errors.",
      "Note: The image registry has no storage, so a build cannot push its image. Set registry.storage. [registry-off]",
      "",
    ]);
    expect(rig.snapshot()).toEqual(saved);
  });

  test("a worker that is declared and not yet deployed is no fault", async () => {
    rig.site.workers.nodes["worker-2"] = "192.168.50.23";
    const found = await doctor(rig).finally(() => delete rig.site.workers.nodes["worker-2"]);
    expect(lines(found)).toEqual([]);
  });

  test("an API that answers but cannot list its nodes is not blamed on the load balancer", async () => {
    rig.lab.requestHook = ({ service, path }) => (service === "kubernetes" && path.endsWith("/nodes") ? "500" : "pass");
    const found = await doctor(rig).finally(() => (rig.lab.requestHook = undefined));
    expect(lines(found)).toEqual([]);
    expect(found.unchecked).toContainEqual({ rule: "api-down", reason: expect.stringContaining("fails to list") });
  });

  test.each(INSTALLED)("$rule: $says", (each) => expectFirst(rig, each));
});
