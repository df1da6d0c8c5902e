import { dnsmasq } from "./dnsmasq";
import { filter } from "./filter";
import { haproxy } from "./haproxy";
import { kea } from "./kea";
import { portForward } from "./port-forward";
import { unbound } from "./unbound";
import { vip } from "./vip";

export const MODULES = [unbound, haproxy, vip, dnsmasq, kea, filter, portForward];
