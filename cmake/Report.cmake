# The report's page: tuner/report/page/main.js becomes kt_page_main_js_image, and so on.
foreach(file page.html page.css basics.js charts.js problem.js overview.js range.js main.js)
  string(REGEX REPLACE "^page\\." "" name ${file})
  string(MAKE_C_IDENTIFIER ${name} name)
  ktune_embed_in(ktune_tuner tuner/report/page/${file} kt_page_${name})
endforeach()
