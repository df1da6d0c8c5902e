import type { Module } from "../crud";
import * as f from "../fields";

const rule: f.Table = {
  name: "nat.rule",
  noun: "rule",
  root: "rule",
  path: "rule",
  since: "26.1",
  fields: { disabled: f.flag("0"), interface: f.several(f.networkInterface), target: f.text(), descr: f.description },
};

/** Saved and listed only: no packet is translated. */
export const portForward: Module = { controller: "firewall/d_nat", mount: "nat", tables: [rule] };
