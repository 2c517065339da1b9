import { randomBytes } from 'node:crypto';
import { constants, deflateRawSync } from 'node:zlib';
import { strToU8, zipSync } from 'fflate';

/** A one-page PDF. `trailer` adds entries to its trailer. */
function pdfWith(content: Buffer, { filter = '', trailer = '' } = {}) {
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    '<< /Type /Pages /Kids [3 0 R] /Count 1 >>',
    '<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>',
    `<< /Length ${content.length} ${filter} >>\nstream\n${content.toString('latin1')}\nendstream`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
  ];
  let file = '%PDF-1.4\n';
  let table = '0000000000 65535 f \n';
  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, '0')} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const end = `xref\n0 6\n${table}trailer\n<< /Size 6 /Root 1 0 R ${trailer} >>\nstartxref\n${file.length}\n%%EOF\n`;
  return Buffer.from(file + end, 'latin1');
}

export const pdf = (text: string) => pdfWith(Buffer.from(`BT /F1 12 Tf 72 720 Td (${text}) Tj ET`));

export const scannedPdf = () => pdfWith(Buffer.from('q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q'));

/** The empty password does not open it. */
export function encryptedPdf() {
  const hash = `<${'ab'.repeat(32)}>`;
  const trailer = `/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${hash} /U ${hash} >>`;
  return pdfWith(Buffer.from('BT ET'), { trailer });
}

/** Its page inflates to 4 GiB of spaces. */
export function pdfBomb() {
  const block = deflateRawSync(Buffer.alloc(8 * 1024 * 1024, ' '), { finishFlush: constants.Z_FULL_FLUSH });
  const stream = Buffer.concat([Buffer.from([0x78, 0x9c]), ...Array.from({ length: 512 }, () => block)]);
  return pdfWith(stream, { filter: '/Filter /FlateDecode' });
}

export const paragraph = (text: string) => `<w:p><w:r><w:t>${text}</w:t></w:r></w:p>`;

export function docx(body: string) {
  const main = 'application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml';
  const parts = {
    '[Content_Types].xml': `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Override PartName="/word/document.xml" ContentType="${main}"/></Types>`,
    'word/document.xml': `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:body>${body}</w:body></w:document>`,
  };
  const entries = Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)]);
  return Buffer.from(zipSync(Object.fromEntries(entries), { level: 1 }));
}

/** Its directory says that the document unpacks to 65 MiB, which its packed size makes possible. */
export function docxBomb() {
  const file = docx(paragraph(randomBytes(100_000).toString('hex')));
  file.writeUInt32LE(65 * 1024 * 1024, file.lastIndexOf('PK\x01\x02') + 24);
  return file;
}

/** The start of a compound file, in which Office keeps a document that has a password, and its stream's name. */
export function encryptedDocx() {
  const file = Buffer.alloc(1536);
  file.write('d0cf11e0a1b11ae1', 'hex');
  file.write('EncryptedPackage', 1152, 'utf16le');
  return file;
}
