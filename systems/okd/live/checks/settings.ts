/** These checks find the settings in which the cluster differs from the site file, whether or not it is managed. */
import { CannotTell, type Check, type Checks, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { type SettingKey, deriveSettings } from "../../../../model/cluster-settings";
import { renderInstallConfig } from "../../../../model/install-config/render";
import { mapValues } from "../../../../model/json";
import { BY_HAND } from "../../late-changes";
import { describeEffect } from "../../node-effects";
import { type SettingsComparison, compareSettings } from "../settings";
import { installedCluster } from "./health";

async function comparison(survey: Survey): Promise<SettingsComparison> {
  const { topology, props } = survey;
  const settings = deriveSettings(renderInstallConfig(topology), { ...topology.site, ...topology.site.network });
  return compareSettings(await survey.ask(installedCluster), settings, props.projectDir);
}

/** One finding holds all of a key's differences, since a rule shows only its first few findings. */
function checkSetting(key: SettingKey): Check {
  return {
    gates: [],
    async *findProblems(survey) {
      const { steps, unreadable } = await survey.ask(comparison);
      const failure = unreadable.get(key);
      if (failure) throw new CannotTell(failure.summary);
      const own = steps.filter((step) => step.key === key && !step.isRelease);
      const [first] = own;
      if (!first) return;
      const { effect } =
        own.find((step) => step.effect === "reboot") ?? own.find((step) => step.effect !== "none") ?? first;
      const roles = [...new Set(own.filter((step) => step.effect === effect).flatMap((step) => step.roles))];
      const up = `\`okd-site up\`, which ${describeEffect({ effect, roles })}.`;
      const fix = survey.topology.site.manageCluster
        ? `Run ${up}`
        : `Set manageCluster: true and run ${up} Or ${BY_HAND[key]}.`;
      yield risk(key, own.map(({ difference }) => `${difference}.`).join(" "), fix);
    },
  };
}

/** Each rule compares one key of the site file. */
export const SETTING_RULES = {
  "ssh-key-differs": "sshKey",
  "proxy-differs": "proxy",
  "trust-bundle-differs": "trustBundleFile",
  "pull-secret-differs": "pullSecretFile",
  "mirrors-differ": "imageDigestSources",
  "time-servers-differ": "network.ntpServers",
  "manifests-differ": "manifestsDir",
} as const satisfies Record<string, SettingKey>;

export const settingChecks = mapValues(SETTING_RULES, checkSetting) as Checks<typeof SETTING_RULES>;
