/** What a table's column holds, going by its heading in the languages that people export in. */

/**
 * A `name` is the whole name, unless the table has a column for only one half of it: then it is the other half.
 * A `place`, such as "Home", may hold numbers or addresses.
 * `dial` is a country code, and `area` an area code, that is kept apart from the number.
 * An `account` or a `handle` ties a row of an organisation's list to a user. Nothing is read from an `other` column.
 */
export type Role =
  | 'full'
  | 'name'
  | 'given'
  | 'middle'
  | 'family'
  | 'nick'
  | 'company'
  | 'phone'
  | 'mail'
  | 'dial'
  | 'area'
  | 'place'
  | 'account'
  | 'handle'
  | 'other';

/** Lower case, without accents or punctuation. */
function folded(text: string): string {
  return text
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    .normalize('NFKD')
    .replace(/\p{M}|\p{Cf}/gu, '')
    .normalize('NFC')
    .replace(/[^\p{L}]+/gu, ' ')
    .trim();
}

const listed = (words: string): string[] => words.split(',').map(folded);

/** Whole headings. */
const NAMES: Partial<Record<Role, string>> = {
  full: `full name, fullname, display name, displayname, contact name, contact, person, fn, anzeigename,
    vollständiger name, kontakt, nom complet, nom à afficher, nombre completo, nombre mostrado, nombre y apellidos,
    contacto, contato, nome completo, nome visualizzato, nome e cognome, nominativo, weergavenaam, volledige naam,
    imię i nazwisko, ad soyad, adı soyadı, nama lengkap, họ và tên, họ tên, фио, полное имя, отображаемое имя, піб,
    ονοματεπώνυμο, שם מלא, الاسم الكامل, 姓名, 氏名, 名前, お名前, 表示名, 显示名称, 联系人, 성명`,
  name: `name, nom, nombre, nome, naam, namn, navn, nimi, nazwa, jméno, meno, név, nume, ime, ad, adı, isim, nama, tên,
    имя, ім'я, име, όνομα, שם, الاسم, اسم, نام, नाम, ชื่อ, 이름, 名字, 名称`,
  given: `first name, firstname, first, given name, forename, vorname, prénom, primer nombre, primeiro nome, nome próprio,
    voornaam, förnamn, fornavn, etunimi, imię, křestní jméno, utónév, keresztnév, prenume, nama depan, שם פרטי,
    الاسم الأول, 名`,
  middle: `middle name, additional name, weitere vornamen, deuxième prénom, segundo nombre, segundo nome, nome do meio,
    secondo nome, tussenvoegsel, middelste naam, drugie imię, отчество, по батькові, ミドル ネーム, 中间名`,
  family: `last name, lastname, last, family name, surname, nachname, familienname, nom de famille, apellido, apellidos,
    apellido paterno, primer apellido, sobrenome, apelido, último nome, cognome, achternaam, efternamn, etternavn, efternavn, sukunimi, nazwisko, příjmení,
    priezvisko, vezetéknév, nume de familie, prezime, soyad, soyadı, nama belakang, họ, фамилия, прізвище, επώνυμο,
    שם משפחה, اسم العائلة, نام خانوادگی, นามสกุล, 姓, 姓氏, 성`,
  nick: 'nickname, file as, spitzname, surnom, apodo, soprannome, bijnaam, псевдоним, ニックネーム, 昵称',
  company: `company, organization, organisation, organization name, firma, société, entreprise, empresa, compañía,
    organización, società, azienda, bedrijf, företag, организация, компания, 会社名, 公司, 单位, 회사`,
  place: `home, work, office, business, other, main, direct, landline, private, personal, number, contact number, contact no,
    privat, geschäftlich, dienstlich, büro, festnetz, nummer, domicile, bureau, fixe, travail, numéro, casa, trabajo, fijo,
    particular, número, trabalho, residencial, comercial, abitazione, ufficio, thuis, werk, домашний, рабочий, номер, 自宅, 会社`,
  area: 'area code, std code, vorwahl, ortsvorwahl, ddd, lada, código de área, netnummer, riktnummer, код города, 市外局番, 区号',
  account: 'account, account key, account id, sotto account',
  handle: 'handle, sotto handle',
  dial: `country code, dial code, dialing code, dialling code, calling code, phone code, phone country code,
    ländervorwahl, landesvorwahl, indicatif pays, código de país, código do país, ddi, prefisso internazionale,
    landcode, код страны, 国番号`,
};

const WHOLE = new Map(
  Object.entries(NAMES).flatMap(([role, words]) =>
    listed(words).map((word) => [word, role as Role] as const),
  ),
);

/** `words` must stand alone in the heading, and `parts` may be anywhere in it. */
function matcher(words: string, parts: string): RegExp {
  return new RegExp(`(?:^| )(?:${listed(words).join('|')})(?: |$)|${listed(parts).join('|')}`, 'u');
}

/** A heading that matches two, such as "E-mail type" or "Phone 1 - Label", says nothing. */
const PATTERNS: readonly (readonly [Role, RegExp])[] = [
  [
    'other',
    matcher(
      `type, typ, tipo, тип, label, name, nom, nombre, nome, имя, ext, extension, id, carrier, provider, status, verified,
       opt, consent, format, note, notes, notas, date, time, timestamp, created, updated, modified, zip, cap, plz, ssn, iban, account, konto, im, url, photo, uid,
       street, city, box, mailing, postal, custom, relation, customer, employee, member, order, invoice`,
      `phonetic, yomi, birthday, geburtstag, anniversa, notiz, comment, remarque, заметк, почтовы, поштов, kundenn, postcode, postleitzahl, website,
       web page, anzeigename, weergavenaam, 種類, 表示名, 类型, 显示名, 類型, 顯示名, 유형, 표시 이름, メモ, 备注, 郵便, 邮政`,
    ),
  ],
  [
    'mail',
    matcher(
      'mail, mails, mel, e post, epost, e posta, eposta, correo, correio, surel',
      `email, mailadres, e postadress, messagerie, courriel, électronique, posta elettronica, sähköposti, почт, пошт,
       ηλεκτρονικ, דואר אלקטרוני, אימייל, بريد, ایمیل, ईमेल, อีเมล, メール, 邮件, 邮箱, 郵件, 信箱, 메일`,
    ),
  ],
  [
    'phone',
    matcher(
      `tel, tlf, tfno, fax, cell, cel, mob, gsm, sms, handy, natel, pager, portable, móvil, móvel, cep telefonu, hp,
       msisdn, callback, isdn, тел, моб`,
      `phone, telefo, telefax, mobil, cellul, celular, telemóvel, télécopie, rufnummer, whatsapp, whats app, puhelin,
       komórk, telepon, ponsel, điện thoại, di động, телефон, мобил, мобіл, сотов, факс, τηλέφων, κινητό, טלפון, נייד, هاتف,
       جوال, موبايل, تلفن, موبایل, फ़ोन, मोबाइल, โทรศัพท์, มือถือ, 電話, 电话, 携帯, 手机, 手機, 传真, 傳真, 전화, 휴대폰, 핸드폰, 연락처`,
    ),
  ],
];

const MAX_HEADING_LENGTH = 80;

const NAMING = matcher('name, names, nom, nombre, nome, naam, имя', 'фио, 姓名, 氏名');
const OF_A_THING = matcher(
  'company, business, organization, organisation, department, group, team, file, street, user',
  'mail',
);

/** For a table with no heading that is known as a name: "Employee name", "What is your name?". */
export function mentionsName(heading: string): boolean {
  const words = folded(heading.slice(0, MAX_HEADING_LENGTH));
  return NAMING.test(words) && !OF_A_THING.test(words);
}

export function roleOf(heading: string): Role | undefined {
  if (heading.length > MAX_HEADING_LENGTH || /@|\d{3}/.test(heading)) return undefined;
  const words = folded(heading);
  const [first, second] = PATTERNS.filter(([, pattern]) => pattern.test(words)).map(([role]) => role);
  return WHOLE.get(words) ?? (second ? undefined : first);
}
