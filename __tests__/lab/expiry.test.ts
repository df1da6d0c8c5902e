import { useInstalledSite } from "../support/installed";
import { DAY } from "../support/world";
import { eventually } from "./by-hand";

const site = useInstalledSite("single-node");

async function switchOff(days: number): Promise<void> {
  await site.lab.cluster().powerOff();
  site.lab.clock.advance(days * DAY);
  await site.lab.cluster().powerOn();
}

test("a kubelet's certificates expire only while it is off, and none is issued after the cluster's limit", async () => {
  const { lab, hand } = site;
  const machine = lab.machines.get("node-0");
  lab.clock.advance(400 * DAY);
  await eventually(() => {
    const key = "openshift-kube-apiserver-operator/kube-apiserver-to-kubelet-signer";
    const { annotations } = lab.cluster().installation!.store.get("secrets", key)!.metadata;
    const end = Date.parse(annotations!["auth.openshift.io/certificate-not-after"]);
    expect(Math.round((end - Date.now()) / DAY)).toBe(292 + 365);
  });
  await switchOff(14);
  await eventually(() => expect(machine.stage).toBe("running"));

  await switchOff(45);
  await eventually(() => expect(machine.stall).toBe("its client CSR is pending"));
  await eventually(async () => {
    await hand.approveAll();
    expect(machine.stage).toBe("running");
  });

  await switchOff(365);
  await eventually(async () => {
    await hand.approveAll();
    expect(machine.stall).toBe("its client CSR is approved but not issued");
  });
});
