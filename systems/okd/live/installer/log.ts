/** Reads the log that openshift-install writes on standard error. */

/** The site sets mastersSchedulable itself after the installer has run, so this warning would mislead. */
const OVERRULED = /^Making control-plane schedulable/;

/** Lists the warnings in a log, each once. */
export function listWarnings(log: string): string[] {
  const messages = [...log.matchAll(/^(?:time="[^"]*" )?level=warning msg=(.*?)\s*$/gm)].map(([, message = ""]) =>
    // Some builds quote a message.
    /^".*"$/.test(message) ? message.slice(1, -1).replace(/\\(["\\])/g, "$1") : message,
  );
  return [...new Set(messages)].filter((message) => message !== "" && !OVERRULED.test(message));
}
