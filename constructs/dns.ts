import { Construct } from "constructs";
import type { Config } from "../model/attributes";
import type { dnsZone } from "../systems/opnsense/attributes";
import { constructError } from "./errors";
import { ExternalDnsZone } from "./external";
import type { DnsRecordOptions, IDnsZone } from "./interfaces";
import { TfDnsZone } from "./l1/okdsite";
import { addResource } from "./l1/resource";
import { OpnsenseObjects, type OpnsenseOptions } from "./opnsense";
import { Entries, checkProps } from "./props";

/** The domain of a `DnsZone`, and the firewall that serves it. */
export interface DnsZoneProps extends OpnsenseOptions {
  /** The domain that the records' names are relative to. */
  readonly domain: string;
}

/** Unbound host overrides under one domain. However many records change, Unbound restarts once. */
export class DnsZone extends OpnsenseObjects implements IDnsZone {
  /** Refers to a zone that someone else serves. No deploy writes to it. */
  static fromDomainName(scope: Construct, id: string, domain: string): ExternalDnsZone {
    return new ExternalDnsZone(scope, id, domain);
  }

  /** The domain that the records' names are relative to. */
  readonly domain: string;
  /** @internal */
  readonly records = new Entries<Config<typeof dnsZone.attributes.records.type.of.attributes>>();
  protected readonly resource: TfDnsZone;

  /** Declares the zone, with no record yet. */
  constructor(scope: Construct, id: string, props: DnsZoneProps) {
    super(scope, id, props, "unbound", props.domain);
    checkProps(this, { domain: ["domain", props.domain] });
    this.domain = props.domain;
    this.resource = addResource(
      this,
      TfDnsZone,
      () => ({ ...this.owned, domain: this.domain, records: this.records.toRecord() }),
      { dependsOn: props.dependsOn },
    );
    this.node.defaultChild = this.resource;
  }

  /** Adds an A record. */
  addRecord(name: string, options: DnsRecordOptions): DnsRecord {
    return new DnsRecord(this, name, { ...options, zone: this, name });
  }
}

/** A record, and the zone that it joins. */
export interface DnsRecordProps extends DnsRecordOptions {
  /** The zone that writes the record. */
  readonly zone: DnsZone;
  /** The name relative to the zone, such as `api` or `*.apps`. */
  readonly name: string;
}

/** One A record of a zone. */
export class DnsRecord extends Construct {
  /** The record's full name, without a trailing dot. */
  readonly fqdn: string;

  /** Adds the record to its zone. */
  constructor(scope: Construct, id: string, { zone, name, ip, ptr, ttlSeconds, present }: DnsRecordProps) {
    super(scope, id);
    checkProps(this, { name: ["record", name], ip: ["address", ip], ttlSeconds: ["count", ttlSeconds] });
    if (ptr && name.startsWith("*"))
      throw constructError(this, `the wildcard ${name} cannot have a PTR.`, "Leave ptr out.");
    this.fqdn = `${name}.${zone.domain}`;
    zone.records.add(this, name, { ip, ptr: ptr ?? !name.startsWith("*"), ttl: ttlSeconds, present });
  }
}
