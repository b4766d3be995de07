// Runs before the page. It holds back some replies, and notes the server's crashes.
(seed) => {
  let state = seed;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const plainFetch = window.fetch;
  window.crashes = [];
  window.fetch = async (address, request) => {
    const response = await plainFetch(address, request);
    if (request?.method !== "POST") return response;
    if (random() < 0.15) await new Promise((resume) => setTimeout(resume, 900 * random()));
    const words = response.status >= 500 && (await response.clone().text());
    if (words && !/"error":"./.test(words)) window.crashes.push(`${address}: ${words}`);
    return response;
  };
};
