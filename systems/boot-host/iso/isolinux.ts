export interface IsolinuxEntry {
  readonly kernel?: string;
  readonly initrd?: string;
}

/** Returns the files that an isolinux.cfg starts when nobody presses a key. */
export function defaultEntry(config: string): IsolinuxEntry {
  const value = (text: string, pattern: RegExp): string | undefined => pattern.exec(text)?.[1]?.toLowerCase();
  const wanted = value(config, /^\s*DEFAULT\s+(\S+)/im);
  const sections = config.split(/^\s*LABEL\s+/im).slice(1);
  const section = sections.find((text) => value(text, /^(\S+)/) === wanted) ?? "";
  return {
    kernel: value(section, /^\s*(?:KERNEL|LINUX)\s+\/?(\S+)/im),
    initrd: value(section, /^\s*(?:INITRD\s+|APPEND\b.*\binitrd=)\/?(\S+)/im),
  };
}
