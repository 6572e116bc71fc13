// Why the published files give no answer.

export class Refusal extends Error {
  /**
   * @param {"bad_input" | "not_solved" | "damaged" | "unavailable" | "unreadable"} kind
   *   as in the JSON API; an unreadable database may be sound, but asking again will not help
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

export class Damage extends Refusal {
  /**
   * @param {string} file
   * @param {string} fault
   */
  constructor(file, fault) {
    super("damaged", `${file}: ${fault}`);
  }
}

/** Damage, unless a newer summary no longer names the file. */
export class Missing extends Damage {}

/**
 * Shares one attempt among all who want its result. A failure is not kept.
 * @template Key, Value
 * @param {Map<Key, Promise<Value>>} kept
 * @param {Key} key
 * @param {() => Promise<Value>} attempt
 */
export function once(kept, key, attempt) {
  let result = kept.get(key);
  if (!result) {
    result = attempt();
    kept.set(key, result);
    result.catch(() => kept.delete(key));
  }
  return result;
}
