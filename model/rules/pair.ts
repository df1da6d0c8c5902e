/** These rules hold the keys of a CARP pair against each other. */
import { findOpnsenseServices } from "../backends";
import { type Finding, error, warning } from "../findings";
import type { Topology } from "../topology";

export function* pairRules({ site }: Topology): Generator<Finding> {
  const { any, loadBalancer } = findOpnsenseServices(site);
  if (!site.opnsense || !any) return;
  const { endpoint, vhid, peer } = site.opnsense;
  if (vhid !== undefined && !peer)
    yield warning(
      "pair-keys",
      "opnsense.peer",
      "is missing, though opnsense.vhid names a CARP group, so a deploy writes to one firewall alone.",
      "Add opnsense.peer with the other firewall's endpoint.",
    );
  if (!peer) return;
  if (vhid === undefined && loadBalancer)
    yield error(
      "pair-keys",
      "opnsense.vhid",
      "is missing, and OPNsense gives its peer only the VIPs that a CARP group carries.",
      `Add the VHID of the CARP address on ${site.opnsense.interface}, from Interfaces: Virtual IPs: Settings.`,
    );
  if (endpoint && peer.endpoint && new URL(endpoint).origin === new URL(peer.endpoint).origin)
    yield error(
      "pair-keys",
      "opnsense.peer.endpoint",
      `${peer.endpoint} is also opnsense.endpoint.`,
      "Give each firewall its own address, and not one that they share through CARP.",
    );
}
