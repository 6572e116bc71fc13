// One gesture is one move, however quickly the server replies to its first half.

/** Not every browser counts taps as it counts clicks. */
const doubleTapMs = 350;
const doubleTapPixels = 24;

/** @type {PointerEvent | undefined} */
let lastPress;
let secondTap = false;
let keyHeld = false;

addEventListener("pointerdown", (press) => {
  secondTap = press.pointerType === "touch" && lastPress !== undefined && press.timeStamp - lastPress.timeStamp < doubleTapMs &&
    Math.hypot(press.clientX - lastPress.clientX, press.clientY - lastPress.clientY) < doubleTapPixels;
  lastPress = press;
  keyHeld = false;
}, { capture: true });

addEventListener("keydown", (press) => {
  keyHeld = press.repeat;
  secondTap = false;
}, { capture: true });

addEventListener("keyup", () => (keyHeld = false), { capture: true });

export const isHeld = () => keyHeld;

/**
 * Whether a click or a key only goes on with a double click, a double tap or a held key.
 * @param {UIEvent} event
 */
export const isRepeat = (event) => keyHeld || event.detail > 1 || (event.detail === 1 && secondTap);
