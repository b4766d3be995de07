/** Returns a function to call whenever the question changes. It asks one question at a time, and
 * a reply to an older question is never shown.
 * @template T @param {() => Promise<T>} ask
 * @param {(outcome: {reply?: T, problem?: string}) => void} show */
export function newest(ask, show) {
  let [isBusy, isStale] = [false, false];
  return async function update() {
    isStale = isBusy;
    if (isBusy) return;
    isBusy = true;
    const outcome = await ask().then(
      (reply) => ({ reply }),
      (error) => ({ problem: error.message }),
    );
    isBusy = false;
    if (isStale) update();
    else show(outcome);
  };
}
