/** An installed cluster in a lab, shared by the tests of one file, with clients that run in the test's own process. */
import type { Lab, LabProps } from "../../lab";
import type { Json } from "../../model/json";
import type { Topology } from "../../model/topology";
import { KubernetesClient } from "../../systems/okd/live/client/client";
import { ProxmoxClient } from "../../systems/proxmox/live/client";
import { ByHand, stopLabs, withoutOpnsense } from "../lab/by-hand";
import { Rig } from "./rig";
import type { Draft } from "./sites";

export interface InstalledSite {
  readonly lab: Lab;
  readonly topology: Topology;
  readonly kubeconfig: string;
  readonly kubernetes: KubernetesClient;
  readonly proxmox: ProxmoxClient;
}

/** Points this process at the lab, and connects. */
function enter(lab: Lab, topology: Topology, kubeconfig: string): InstalledSite {
  process.env = { ...lab.env };
  // The list of VMs is a sample, and the tests should not have to wait for the first one that has the nodes.
  lab.proxmox.samples.take();
  const kubernetes = new KubernetesClient(kubeconfig, topology.apiVip);
  return { lab, topology, kubeconfig, kubernetes, proxmox: new ProxmoxClient({}) };
}

/** The result is filled in before the first test of the enclosing file or `describe`. */
function share<T extends InstalledSite>(install: () => Promise<T>): T {
  const shared = {} as T;
  const original = { ...process.env };
  beforeAll(async () => void Object.assign(shared, await install()));
  afterEach(() => void (shared.lab && (shared.lab.requestHook = undefined)));
  afterAll(async () => {
    // The address map stays, so that a request still under way can reach nothing but the lab.
    process.env = { ...original, OKD_SITE_CONNECT_TO: process.env.OKD_SITE_CONNECT_TO };
    await Promise.all([shared.lab?.stop(), stopLabs()]);
  });
  return shared;
}

/** Installs a sample site without Terraform, in about two seconds. Its services are external, and there is no state. */
export function useInstalledSite(
  name = "opnsense-3x2",
  changes: Json = {},
  props: Partial<LabProps> = {},
): InstalledSite & { readonly hand: ByHand } {
  return share(async () => {
    const hand = await ByHand.prepare(withoutOpnsense(name, changes), props);
    await hand.install();
    await hand.power("bootstrap", "stop");
    return { ...enter(hand.lab, hand.site, hand.read("auth/kubeconfig")), hand };
  });
}

/** Installs a site by both deploys of the real Terraform. It has a state, and its services are on OPNsense. */
export function useDeployedSite(
  site: string | Draft = "opnsense-3x2",
  props: Partial<LabProps> = {},
): InstalledSite & { readonly rig: Rig } {
  return share(async () => {
    const rig = await Rig.start(site, props);
    await rig.install().catch(async (error: unknown) => {
      await rig.stop();
      throw error;
    });
    return { ...enter(rig.lab, rig.topology, rig.attributes("okdsite_installation").kubeconfig), rig };
  });
}
