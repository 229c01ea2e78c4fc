import { readFileSync } from 'node:fs';
import { meet, PATIENT, QUICK_MESSAGES, writer } from '../support/chat.ts';
import { expect, test } from '../support/fixtures.ts';

const ATTACH = 'Attach a picture or file';
const PLACE = 'GPS 51.5007 -0.1246';
const alert = (user) => user.page.getByRole('main').getByRole('alert');

/** A camera's JPEG, with its place in a comment. A noisy one is hard to make small. */
async function photo({ page }, noisy) {
  const url = await page.evaluate((noise) => {
    const canvas = Object.assign(
      document.createElement('canvas'),
      noise ? { width: 2400, height: 1800 } : {},
    );
    const context = canvas.getContext('2d');
    const image = context.createImageData(canvas.width, canvas.height);
    for (let at = 0; at < image.data.length; at++)
      image.data[at] = at % 4 === 3 ? 255 : noise ? Math.random() * 256 : 90;
    context.putImageData(image, 0, 0);
    return canvas.toDataURL('image/jpeg');
  }, noisy);
  const jpeg = Buffer.from(url.split(',')[1], 'base64');
  const comment = Buffer.concat([Buffer.of(0xff, 0xfe, 0, PLACE.length + 2), Buffer.from(PLACE)]);
  const buffer = Buffer.concat([jpeg.subarray(0, 2), comment, jpeg.subarray(2)]);
  return { name: 'IMG_0042.jpg', mimeType: 'image/jpeg', buffer };
}

async function saved(user, name) {
  const [download] = await Promise.all([
    user.page.waitForEvent('download', PATIENT),
    user.button(`Save ${name}`).click(PATIENT),
  ]);
  expect(download.suggestedFilename()).toBe(name);
  return readFileSync(await download.path());
}

test('two people meet by one link and chat, in any script, with pictures, files and long texts', async ({
  cast,
}) => {
  const { url } = await cast.server(...QUICK_MESSAGES);
  const [ana, ben] = await Promise.all([writer(cast, url, 'Ana'), writer(cast, url, 'Ben')]);
  await expect(ana.page.getByRole('radio', { name: /\d MB an hour/ })).toHaveCount(3);
  await meet(ana, ben);
  await expect(ana.button('Call Ben'), 'no calls in this mode').toBeHidden();
  await ben.page.waitForFunction(() => navigator.serviceWorker.controller);
  const requests = [];
  ben.page.on('request', (request) => request.url().startsWith('http') && requests.push(request.url()));
  const markup = `<img src="${url}/seen.png"><b>Café</b> ${url}/link`;
  const scripts = 'مرحبا يا بن!\n你好 👩🏽‍🚀 שלום';

  await test.step('texts are counted, announced without their words, and shown as they were written', async () => {
    await ben.page.evaluate(() => {
      document.hasFocus = () => false;
      globalThis.notices = [];
      globalThis.Notification = class {
        static permission = 'granted';
        constructor(title, { body }) {
          notices.push(`${title}: ${body}`);
        }
        close() {}
      };
    });
    await ana.open('Ben');
    await ana.write(markup);
    await ana.write(scripts);
    await expect(ben.page).toHaveTitle('(2) Sotto', PATIENT);
    expect(await ben.page.evaluate('[...new Set(notices)]')).toEqual(['New message: Open Sotto to read it.']);
    await ben.open('Ana');
    await expect(ben.texts).toHaveCount(2);
    expect(await ben.texts.allTextContents()).toEqual([markup, scripts]);
    await expect(ben.texts.last()).toHaveCSS('direction', 'rtl');
    await expect(ben.page.locator('main :is(img, b, a)')).toHaveCount(0);
    await expect(ben.conversation('Ana'), 'he has yet to look').toContainText('2 unread');
    await ben.page.evaluate('delete document.hasFocus; dispatchEvent(new Event("focus"))');
    await expect(ben.page).toHaveTitle('Sotto');
    await expect(ana.message('你好')).toContainText('Delivered', PATIENT);
  });

  await test.step('a picture arrives without its place, and an SVG only as a file', async () => {
    const drawing = Buffer.from(
      `<svg xmlns="http://www.w3.org/2000/svg"><image href="${url}/seen.png"/></svg>`,
    );
    await ana.choose(ATTACH, await photo(ana, false));
    await ana.button('Send').click();
    await ana.choose(ATTACH, { name: 'plan.svg', mimeType: 'image/svg+xml', buffer: drawing });
    await ana.button('Send').click();
    expect(await saved(ben, 'plan.svg')).toEqual(drawing);
    expect((await saved(ben, 'picture.webp')).includes(PLACE)).toBe(false);
    await expect(ben.page.locator('main img')).toHaveJSProperty('naturalWidth', 300);
  });

  await test.step('a long text shows its progress, and doesn’t hold up a short one', async () => {
    await ana.write('A long story. '.repeat(1100).trim());
    await ana.write('Short');
    await expect(ben.message('Short')).toBeVisible(PATIENT);
    await expect(ben.page.getByRole('progressbar', { name: 'Arriving' })).toBeVisible();
    await expect(ana.message('A long story')).toContainText(/\d+% · about \d+ (second|minute)/);
  });

  await test.step('what is too large is scaled or refused, and the draft stays', async () => {
    const tooLong = 'é'.repeat(8193);
    await ben.draft.fill(tooLong);
    await ben.draft.press('Enter');
    await expect(alert(ben)).toContainText('has 17 KB, and the most is 16 KB');
    await ben.choose(ATTACH, { name: 'a.zip', mimeType: 'application/zip', buffer: Buffer.alloc(65_537) });
    await expect(alert(ben)).toContainText('has 65 KB, and the most is 64 KB');
    await expect(ben.draft).toHaveValue(tooLong);
    await ben.choose(ATTACH, await photo(ben, true));
    const staged = await ben.page.getByText(/KB · Scaled to fit/).textContent();
    expect(Number.parseInt(staged, 10)).toBeLessThanOrEqual(64);
  });
  expect(requests).toEqual([]);

  await test.step('after a reload, a search finds a message whatever its accents', async () => {
    await ben.reload();
    await ben.page.getByRole('searchbox').fill('CAFE');
    await ben.page.getByRole('list', { name: 'Search results' }).getByRole('button').click();
    await expect(ben.message('Café')).toBeFocused();
  });
});

test('a group hears from everyone, until one member is removed and another leaves', async ({ cast }) => {
  const { url } = await cast.server(...QUICK_MESSAGES);
  const [ana, ben, cleo] = await Promise.all(['Ana', 'Ben', 'Cleo'].map((name) => writer(cast, url, name)));
  await meet(ana, ben, cleo);
  await ana.show('Messages');
  await ana.button('New group chat').click();
  for (const name of ['Ben', 'Cleo']) await ana.page.getByRole('checkbox', { name }).check();
  await ana.page.getByLabel('Group name').fill('Walkers');
  await ana.button('Create').click();
  await ana.write('Saturday?');
  await Promise.all([ben.open('Walkers'), cleo.open('Walkers')]);
  await expect(cleo.message('Saturday?')).toContainText('Ana', PATIENT);
  await cleo.write('Count me in');
  await expect(ben.message('Count me in'), 'they are not contacts').toContainText('Cleo', PATIENT);
  await expect(ana.message('Saturday?')).toContainText('Delivered', PATIENT);

  await ana.page.getByRole('button', { name: 'Walkers 3 members' }).click();
  await ana.page.getByRole('checkbox', { name: 'Cleo' }).uncheck();
  await ana.button('Save changes').click();
  await ana.write('Just us');
  await expect(cleo.message('You were removed')).toBeVisible(PATIENT);
  await expect(cleo.draft).toBeHidden();
  await expect(ben.message('Just us')).toBeVisible(PATIENT);
  await ben.write('A surprise for Cleo');
  await expect(ben.message('A surprise')).toContainText('Delivered', PATIENT);
  await expect(ana.message('A surprise')).toBeVisible();
  await expect(cleo.texts).toHaveText(['Saturday?', 'Count me in']);

  await ben.page.getByRole('button', { name: 'Walkers 2 members' }).click();
  await ben.button('Leave group').click();
  await ben.button('Leave').click();
  await expect(ben.conversation('Walkers')).toBeHidden();
  await expect(ana.page.getByRole('button', { name: 'Walkers 1 member' })).toBeVisible(PATIENT);
});

test('two people who are never online together meet and write, across a killed server', async ({ cast }) => {
  const server = await cast.server(...QUICK_MESSAGES);
  const leave = (user) => user.page.goto('about:blank');
  const comeBack = async (user) => {
    await user.page.goto(server.url);
    await user.expectConnection('online');
  };
  const ana = await writer(cast, server.url, 'Ana');
  const invite = await ana.createInvite();
  await leave(ana);

  const ben = await writer(cast, server.url, 'Ben');
  await ben.pasteLink(invite);
  await ben.button('Add contact').click();
  await ben.button('Write a message').click();
  await ben.setOnline(false);
  for (const text of ['One', 'Two', 'Three']) await ben.write(text);
  await expect(ben.message('Three')).toContainText(/Waiting.*next visit/);
  const questions = [];
  ben.page.on('dialog', (dialog) => questions.push(dialog.type()) && dialog.accept());
  await ben.reload();
  expect(questions.splice(0)).toEqual(['beforeunload']);
  await ben.open('Ana');
  for (const text of ['One', 'Two', 'Three']) await expect(ben.message(text)).toContainText('Sent', PATIENT);
  await leave(ben);
  expect(questions).toEqual([]);

  await server.halt('SIGKILL');
  await server.resume(QUICK_MESSAGES);
  await comeBack(ana);
  await ana.open('Ben');
  await expect(ana.texts).toHaveText(['One', 'Two', 'Three'], PATIENT);
  await ana.write('Got them');
  await expect(ana.message('Got them')).toContainText('Sent', PATIENT);
  await leave(ana);

  await comeBack(ben);
  await ben.open('Ana');
  await expect(ben.texts).toHaveText(['One', 'Two', 'Three', 'Got them'], PATIENT);
  await expect(ben.message('Three')).toContainText('Delivered', PATIENT);
});

test('strangers find a handle and knock; one is accepted, one ignored and one blocked', async ({ cast }) => {
  const { url } = await cast.server(...QUICK_MESSAGES);
  const names = ['Ana', 'Ben', 'Cleo', 'Dev'];
  const [ana, ben, cleo, dev] = await Promise.all(names.map((name) => writer(cast, url, name)));
  const claim = async (user, outcome) => {
    await user.page.getByLabel('Your handle').fill('ana_k');
    await user.button('Claim').click();
    await expect(user.page.getByText(outcome)).toBeVisible(PATIENT);
  };
  await claim(ana, /People can find you as .ana_k/);
  await claim(dev, /Someone else has .ana_k/);

  const knock = async (user) => {
    await user.show('Contacts');
    await user.button('Find someone').click();
    await user.page.getByLabel('Their handle').fill('ana_k');
    await user.button('Find').click();
    await expect(user.dialog('Find someone').getByText('Ana', { exact: true })).toBeVisible(PATIENT);
    await user.page.getByLabel('Note').fill(`<i>${user.name}</i>, from the choir`);
    await user.button('Knock').click();
  };
  await Promise.all([ben, cleo, dev].map(knock));
  await expect(ana.page).toHaveTitle('(3) Sotto', PATIENT);
  await ana.show('Contacts');
  const knocks = ana.page.getByRole('list', { name: 'Knocks' });
  await expect(knocks).toContainText('<i>Ben</i>, from the choir');
  for (const answer of ['Ignore Cleo', 'Block Dev', 'Accept Ben']) await ana.button(answer).click();

  await expect(ben.contact('Ana')).toContainText('Not verified', PATIENT);
  await ben.button('Write to Ana').click();
  await ben.write('Thanks for letting me in');
  await ana.open('Ben');
  await expect(ana.texts).toHaveText(['Thanks for letting me in'], PATIENT);
  await ana.show('Contacts');
  await expect(knocks, 'though the other two go on knocking').toBeHidden();
  for (const { page } of [cleo, dev])
    await expect(page.getByRole('list', { name: 'Your knocks' })).toContainText('Ana');

  await ana.show('Settings');
  await ana.button('Unblock Dev').click();
  await expect(ana.page.getByRole('list', { name: 'Blocked' })).toBeHidden();
});
