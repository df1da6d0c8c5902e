/** This module recognises spellings of numbers that people, or YAML's versions, read in two ways. */

/** 8.192 and 8,192 are fractions in some countries and thousands in others. YAML 1.1 reads 0120 as octal, 80. */
export function isAmbiguousNumber(written: string): boolean {
  return /^\+?([1-9]\d{0,2}[.,]\d{3}|0+[1-7][0-7]+)$/.test(written);
}

/**
 * "1,024" and "2 500" may be one number or two, and YAML itself cuts [1,024] into 1 and 024. "100,200" stays two
 * numbers, since no list has a real use for a number of six digits.
 */
export function isAmbiguousList(items: readonly unknown[]): boolean {
  const isGrouped = (item: string): boolean =>
    /(^|,\s)[1-9]\d?[,\s]\d{3}($|,\s)/.test(item) || /(^|[,\s])\d{1,3}[,\s]0\d\d($|[,\s])/.test(item);
  return items.some(
    (item, index) =>
      typeof item === "string" &&
      (isGrouped(item.trim()) || (/^0\d\d$/.test(item) && typeof items[index - 1] === "number")),
  );
}
