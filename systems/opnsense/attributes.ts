import { bool, computed, list, map, number, object, optional, required, string } from "../../model/attributes";

export const ownedAttributes = {
  /** A key of the provider's `opnsense` map. */
  opnsense: required(string),
  /** Written into every object's description, and hashed into its uuid. */
  owner: required(string),
  adopt: optional(bool),
  /** The construct's key in the provider's `owners`. Null in a state that 0.1.0 wrote. */
  construct: optional(string),
  /** The state's name in every object's description. It stays when the state moves. Null in a state that 0.1.0 wrote. */
  state_id: computed(string),
  /** What differs on the firewall, by entry. Always planned empty, so that drift is a diff. */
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
    /** Starts every name on the firewall, where all HAProxy objects share one list. */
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
    /** HAProxy served nobody else before this resource, and is switched off if it is idle after it. */
    switched_on: computed(bool),
  },
};

export const virtualIp = {
  type: "okdsite_virtual_ip",
  version: 1,
  attributes: { ...ownedAttributes, interface: required(string), ip: required(string) },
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
    /** The rules that nodes go on using once they are installed, that install, and the nodes' interface. */
    lasting: optional(
      object({ rules: required(list(string)), install: required(string), interface: required(string) }),
    ),
    /** Lasting rules that have left `rules` since the install. */
    kept: computed(passRules),
  },
};
