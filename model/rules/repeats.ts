/** Yields each item whose key an earlier item already has, together with that earlier item. */
export function* repeats<T>(items: readonly T[], getKey: (item: T) => string | number | undefined): Generator<[T, T]> {
  const seen = new Map<string | number, T>();
  for (const item of items) {
    const key = getKey(item);
    if (key === undefined) continue;
    const earlier = seen.get(key);
    if (earlier) yield [item, earlier];
    else seen.set(key, item);
  }
}
