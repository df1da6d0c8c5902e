import { type RuleSet, keepRules } from "../../../systems/opnsense/kept-rules";

const lasting = { rules: ["dns", "ntp"], install: "first", interface: "lan" };
const rule = (destination: string, port: number) => ({
  interface: "lan",
  protocol: "UDP",
  source: "10.0.0.0/24",
  destination,
  port,
});
const [ntp, dns, api] = [rule("10.0.0.1", 123), rule("10.0.0.1", 53), rule("10.0.0.10", 6443)];
const installed: RuleSet = { rules: { ntp, dns, api }, lasting, kept: {} };

test("of the rules that leave the site, those that nodes go on using are kept", () => {
  expect(keepRules(installed, { rules: {}, lasting })).toEqual({ ntp, dns });
  expect(keepRules({ ...installed, lasting: null }, { rules: { dns }, lasting })).toEqual({ ntp });
});

test("after a change of the gateway, the rule to the old one stays beside the new", () => {
  const rules = { dns, ntp: rule("10.0.0.2", 123) };
  expect(keepRules(installed, { rules, lasting })).toEqual({ "ntp-to-10.0.0.1": ntp });
});

test("a rule is kept until the site asks for it again or is installed anew", () => {
  const keeping: RuleSet = { rules: { dns }, lasting, kept: { ntp } };
  expect(keepRules(keeping, { rules: { dns }, lasting })).toEqual({ ntp });
  expect(keepRules(keeping, { rules: { dns, ntp }, lasting })).toEqual({});
  expect(keepRules(keeping, { rules: { dns }, lasting: { ...lasting, install: "second" } })).toEqual({});
});
