import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { isSignedBy } from "../../lab/pki";
import { Rig, succeeded, until } from "../support/rig";
import { sample } from "../support/sites";
import { readyNodes } from "../support/world";

function oneWorker() {
  const site = sample();
  delete site.workers.nodes["worker-1"];
  return site;
}

let rig: Rig;
afterEach(() => rig.stop());

async function deployUntil(look: () => unknown) {
  await rig.synth();
  const running = rig.terraform("apply", "-auto-approve", "-no-color");
  await until(look, 400_000);
  running.signal("SIGINT");
  expect((await running.done).status).toBe(1);
}

test("three masters and one worker install, and the install ends as upstream's does", async () => {
  rig = await Rig.start(oneWorker());
  const cluster = rig.lab.cluster();
  cluster.hold("last-rollout");
  await deployUntil(() => cluster.installed && cluster.csrs.filter(({ issued }) => issued).length === 8);
  expect(readyNodes(rig)).toHaveLength(4);

  rig.site.timeouts = { readyMinutes: 0.01 };
  expect((await rig.tryApply()).text).toContain("these operators are not stable yet: kube-apiserver");

  cluster.release("last-rollout");
  delete rig.site.timeouts;
  await rig.apply();
  expect(cluster.installation!.payload.mastersSchedulable).toBe(true);
  const { stdout } = succeeded(await rig.terraform("output", "-raw", "kubeconfig").done);
  const bundle = Buffer.from(parse(stdout).clusters[0].cluster["certificate-authority-data"], "base64").toString();
  const trusted = bundle.match(/-----BEGIN[^]+?END CERTIFICATE-----/g)!;
  const router = trusted.find((pem) => new X509Certificate(pem).checkHost(`oauth.apps.${rig.topology.domain}`))!;
  expect(trusted.some((authority) => isSignedBy(router, authority))).toBe(true);
  expect(bundle).toContain(cluster.installation!.payload.identity("kube-apiserver-lb-signer").cert);
});

test("with a control plane that is not schedulable, monitoring never starts, and a later default changes nothing", async () => {
  const site = { ...oneWorker(), skipChecks: ["one-router-node"] };
  site.controlPlane.schedulable = false;
  rig = await Rig.start(site);
  const reason = (name: string) =>
    rig.lab.cluster().installation?.store.get("clusteroperators", name)?.status.conditions[0].reason;
  await deployUntil(() => reason("console") === "AsExpected");

  expect(reason("monitoring")).toBe("UpdatingPrometheusOperatorFailed");
  expect(rig.lab.cluster().installed).toBe(false);

  delete rig.site.controlPlane.schedulable;
  const { changes, text } = await rig.plan();
  const { resource } = JSON.parse(readFileSync(join(rig.stackDir, "cdk.tf.json"), "utf8"));
  expect(resource.okdsite_installation.site_cluster.masters_schedulable).toBe(true);
  expect(changes.map(({ type }) => type)).not.toContain("okdsite_installation");
  expect(text).not.toContain("controlPlane.schedulable");
  const [haproxy] = changes.filter(({ type }) => type === "okdsite_haproxy");
  expect(haproxy.change.after.backends.https).toEqual(haproxy.change.before.backends.https);
});
