import { bool, computed, list, map, number, object, optional, required, string } from "../../model/attributes";

export const ownedAttributes = {
  /** This is a key of the provider's `opnsense` map. */
  opnsense: required(string),
  /** The owner is written into every object's description, and hashed into its uuid. */
  owner: required(string),
  adopt: optional(bool),
  /** This is the construct's key in the provider's `owners`. It is null in a state that 0.1.0 wrote. */
  construct: optional(string),
  /**
   * Every object's description names the state by this id, which stays when the state moves. It is null in a state that
   * 0.1.0 wrote.
   */
  state_id: computed(string),
  /** This is the endpoint of the pair's other firewall. A new one makes each resource bring its objects there. */
  peer: optional(string),
  /** The map says what differs on the firewall, by entry. It is always planned empty, so that drift shows as a diff. */
  drift: computed(map(string)),
};

/** False keeps an entry off the firewall. Null counts as true. */
const present = optional(bool);

export const dnsZone = {
  type: "okdsite_dns_zone",
  version: 1,
  attributes: {
    ...ownedAttributes,
    domain: required(string),
    records: required(map(object({ ip: required(string), ptr: required(bool), ttl: optional(number), present }))),
  },
};

export const dhcpSubnet = {
  type: "okdsite_dhcp_subnet",
  version: 1,
  attributes: {
    ...ownedAttributes,
    server: required(string, { replaces: true }),
    interface: required(string),
    cidr: required(string),
    gateway: optional(string),
    dns_servers: optional(list(string)),
    boot_url: optional(string),
    tftp_server: optional(string),
    reservations: required(
      map(object({ ip: required(string), mac: required(string), chainload: optional(string), present })),
    ),
  },
};

export const haproxy = {
  type: "okdsite_haproxy",
  version: 1,
  attributes: {
    ...ownedAttributes,
    /** Every name on the firewall starts with this prefix, since all HAProxy objects share one list there. */
    name_prefix: optional(string),
    backends: required(
      map(
        object({
          balance: required(string),
          idle_timeout: required(string),
          check: required(object({ path: optional(string), tls: required(bool), port: optional(number) })),
          servers: required(
            map(object({ ip: required(string), port: required(number), backup: optional(bool), present })),
          ),
        }),
      ),
    ),
    frontends: required(
      map(
        object({
          ip: required(string),
          port: required(number),
          backend: required(string),
          idle_timeout: required(string),
          allow_from: optional(list(string)),
        }),
      ),
    ),
    /**
     * If this is true, HAProxy served nobody else before this resource, and a destroy that leaves it idle switches it
     * off.
     */
    switched_on: computed(bool),
  },
};

export const virtualIp = {
  type: "okdsite_virtual_ip",
  version: 1,
  attributes: { ...ownedAttributes, interface: required(string), ip: required(string), vhid: optional(number) },
};

const passRules = map(
  object({
    interface: required(string),
    protocol: required(string),
    source: required(string),
    destination: required(string),
    port: required(number),
  }),
);

export const firewallRules = {
  type: "okdsite_firewall_rules",
  version: 2,
  attributes: {
    ...ownedAttributes,
    rules: required(passRules),
    /** This names the rules that nodes go on using once they are installed, that install, and the nodes' interface. */
    lasting: optional(
      object({ rules: required(list(string)), install: required(string), interface: required(string) }),
    ),
    /** These lasting rules have left `rules` since the install, and stay on the firewall. */
    kept: computed(passRules),
  },
};
