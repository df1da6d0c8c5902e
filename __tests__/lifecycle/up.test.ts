import { existsSync } from "node:fs";
import { join } from "node:path";
import { Rig, succeeded } from "../support/rig";
import { readyNodes, vmNames } from "../support/world";

test("okd-site up goes from nothing to a cluster without bootstrap, and says how to log in", async () => {
  const rig = await Rig.start("single-node", { paceMs: 200 });
  delete rig.env.TF_DISABLE_PLUGIN_TLS;
  try {
    const reviewed = await rig.cli("review", "--base", "/dev/null", "--head", rig.siteFile(), "--format", "json");
    const { text } = succeeded(await rig.cli("up", "--expect", JSON.parse(reviewed.stdout).fingerprint));

    expect(readyNodes(rig)).toEqual(["node-0"]);
    expect(vmNames(rig)).toEqual(["boot-host", "nas", "node-0"]);
    expect(text).toMatch(/\d\d:\d\d:\d\d Deploying solo\.example\.com.*nodes.*operators.*Retiring the bootstrap node/);
    expect(text).toMatch(/installs the cluster.*created okdsite_installation.*retires bootstrap.*removed proxmox/);
    expect(existsSync(join(rig.stackDir, "plan"))).toBe(false);
    expect(text).toContain("Console https://console-openshift-console.apps.solo.example.com");
    const { stdout } = succeeded(await rig.cli("kubeconfig", "--password"));
    expect(stdout.trim()).toBe(rig.attributes("okdsite_installation").kubeadmin_password);
    expect(text).not.toContain(stdout.trim());
  } finally {
    await rig.stop();
  }
});
