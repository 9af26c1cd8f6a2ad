package generator_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strconv"
	"strings"

	. "github.com/onsi/gomega"
)

// workbook makes an .xlsx file with one sheet, "Sales". A cell is a string, a number or a day.
// It is not compressed, so that a large one is cheap to make.
func workbook(from1904 bool, rows ...[]any) []byte {
	const (
		main  = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
		types = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
		links = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`
	)
	var sheet, shared strings.Builder
	strs := 0
	for y, row := range rows {
		number := strconv.Itoa(y + 1)
		sheet.WriteString(`<row r="` + number + `">`)
		for x, cell := range row {
			style := ""
			switch value := cell.(type) {
			case string:
				shared.WriteString("<si><t>" + value + "</t></si>")
				style, cell = ` t="s"`, strs
				strs++
			case day:
				style = ` s="1"`
			}
			fmt.Fprintf(&sheet, `<c r="%c%s"%s><v>%v</v></c>`, 'A'+x, number, style, cell)
		}
		sheet.WriteString("</row>")
	}

	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range map[string]string{
		"_rels/.rels": links + `<Relationship Id="r" Type="` + types + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml": fmt.Sprintf(`<workbook %s xmlns:r=%q><workbookPr date1904="%t"/><sheets><sheet name="Sales" sheetId="1" r:id="a"/></sheets></workbook>`,
			main, types, from1904),
		"xl/_rels/workbook.xml.rels": links + `<Relationship Id="a" Type="` + types + `/worksheet" Target="worksheets/sheet1.xml"/>` +
			`<Relationship Id="b" Type="` + types + `/sharedStrings" Target="sharedStrings.xml"/></Relationships>`,
		"xl/styles.xml":            `<styleSheet ` + main + `><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>`,
		"xl/sharedStrings.xml":     `<sst ` + main + `>` + shared.String() + `</sst>`,
		"xl/worksheets/sheet1.xml": `<worksheet ` + main + `><sheetData>` + sheet.String() + `</sheetData></worksheet>`,
	} {
		part, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		Expect(err).NotTo(HaveOccurred())
		Expect(part.Write([]byte(content))).To(Equal(len(content)))
	}
	Expect(archive.Close()).To(Succeed())
	return file.Bytes()
}

// day is a date as a workbook stores it: the days since its epoch.
type day int
