# Each script gets the checkout, the build folder and these further arguments. It exits with 77 if a tool is missing.
function(install_test name script)
  add_test(NAME install.${name}
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/${script}" "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}" ${ARGN})
  set_tests_properties(install.${name} PROPERTIES SKIP_RETURN_CODE 77)
  if(DOVETAIL_HAS_CUDA)
    set_property(TEST install.${name} PROPERTY ENVIRONMENT "CUDACXX=${CMAKE_CUDA_COMPILER}")
  endif()
endfunction()

install_test(a_prefix_works_after_it_is_moved prefix.sh)
install_test(the_deb_works_and_needs_no_driver deb.sh)
install_test(find_package_gives_the_libraries find_package.sh)
install_test(fetch_content_builds_only_what_is_linked fetch_content.sh)
install_test(run_goes_on_where_packages_cannot_be_installed set_up.sh)
install_test(the_tutorial_shows_what_is_printed tutorial.sh)
install_test(the_reference_has_the_public_names reference.sh)
install_test(doctor_names_what_is_missing doctor.sh)
install_test(colour_is_for_terminals_without_no_color colour.sh)
foreach(shell bash zsh fish)
  install_test(${shell}_completes completion.sh ${shell})
endforeach()

# It compiles Dovetail again, so it starts first and has two cores.
set_tests_properties(install.fetch_content_builds_only_what_is_linked PROPERTIES COST 1000 PROCESSORS 2 TIMEOUT 3000)
